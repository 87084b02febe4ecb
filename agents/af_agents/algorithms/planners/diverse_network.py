"""`afscq-diverse` with networks: where nobody is good everywhere, each state follows whoever is best there.

It differs from `afscq`'s network planner in the edges' weights alone.
"""

from dataclasses import replace

from af_agents.algorithms.planners.afscq_network import NetworkPlanner, NetworkSettings
from af_agents.planning.network.critic import EdgeValues
from af_agents.planning.network.plan import NetworkPlan
from af_agents.planning.network.switching import SwitchingSettings, switching_applicable, switching_weights
from af_agents.reachability.certificates import Certificate
from af_agents.reachability.successor_graph import SuccessorGraph
from af_datasets.types import Array


class SwitchingPlannerSettings(NetworkSettings, SwitchingSettings):
    """The settings of `afscq`'s network planner, and of switching among demonstrators."""


class SwitchingPlanner(NetworkPlanner):
    settings: SwitchingPlannerSettings

    def edge_weights(self, graph: SuccessorGraph, critic: EdgeValues) -> Array:
        weights, self._findings = switching_weights(graph, critic, self.data, self.settings)
        return weights

    def plan_with(self, certificate: Certificate | None) -> NetworkPlan:
        plan = super().plan_with(certificate)
        return replace(plan, findings=self._findings)

    def applicable(self) -> dict[str, bool]:
        return super().applicable() | switching_applicable(self._findings)
