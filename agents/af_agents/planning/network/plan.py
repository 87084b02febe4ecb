"""A plan that aims between dataset states, where its best accepted edges lead."""

from dataclasses import dataclass, field

from af_agents.common.checkpoint import storable
from af_agents.dynamics.decoders import Actuator
from af_agents.dynamics.inverse_model import Corrector
from af_agents.reachability.successor_graph import SuccessorGraph
from af_agents.training.policies import Policy, counting_visits
from af_datasets.types import Action, Array


@storable
@dataclass(frozen=True)
class NetworkPlan:
    graph: SuccessorGraph
    actuator: Actuator
    policy: Policy
    corrector: Corrector | None
    findings: dict[str, float] = field(default_factory=dict)  # for the diagnostics

    def episode_policy(self) -> Policy:
        return self.corrector.around(self.policy) if self.corrector else counting_visits(self.policy)

    def successors(self, latent: Array) -> Array:
        return self.graph.rows[self.graph.edges_from(latent[None])[1]] + 1

    def action(self, state: Array, next_state: Array) -> Action:
        return self.actuator(state, next_state)

    def summary(self) -> dict[str, float]:
        return self.graph.summary() | self.findings
