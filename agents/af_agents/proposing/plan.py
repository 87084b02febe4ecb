"""A plan that aims between dataset states, where its best accepted edges lead."""

from dataclasses import dataclass
from typing import Protocol

from af_agents.correction import Corrector
from af_agents.proposing.successors import SuccessorGraph
from af_agents.stages.actuate import Actuator
from af_agents.storable import storable
from af_datasets.types import Action, Array


class Policy(Protocol):
    def __call__(self, latent: Array) -> Action: ...


@storable
@dataclass(frozen=True)
class ProposingPlan:
    graph: SuccessorGraph
    actuator: Actuator
    policy: Policy
    corrector: Corrector | None

    def successors(self, latent: Array) -> Array:
        return self.graph.rows[self.graph.edges_from(latent[None])[1]] + 1

    def action(self, source: Array, target: Array) -> Action:
        return self.actuator(source, target)

    def summary(self) -> dict[str, float]:
        return self.graph.summary()
