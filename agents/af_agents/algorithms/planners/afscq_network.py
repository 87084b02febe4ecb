"""`afscq` with networks, for data whose states lie too far apart for a step to land on one.

1. Retrieve the logged successors of each state's nearest `neighbours` as its candidates.
2. Certify those that a forward model reaches under the inferred action: the cycle score.
3. Value the accepted edges by a critic that backs up the best of them.
4. Select and actuate in one policy, which clones the edges' inferred actions, weighted by their advantage.
"""

from typing import Literal

from pydantic import Field

from af_agents.algorithms.planners.afscq_stages import AFSCQPlanner, StageSettings
from af_agents.common.baseline import applying
from af_agents.common.transitions import DiscreteActions, Transitions
from af_agents.dynamics.inverse_model import InverseModel
from af_agents.errors import warn_unused
from af_agents.planning.network.critic import CriticSettings, EdgeValues, Pull, fit_critic, pull_of
from af_agents.planning.network.plan import NetworkPlan
from af_agents.planning.network.policy import fit_direct
from af_agents.planning.network.proposer import Proposer
from af_agents.planning.planner import PlanningData
from af_agents.reachability.certificates import Certificate
from af_agents.reachability.successor_graph import SuccessorGraph
from af_agents.training.policies import Policy


class NetworkSettings(StageSettings, CriticSettings):
    policy: Literal["direct", "proposer"] = "direct"
    anchor: float = Field(default=0.03, ge=0)


class NetworkPlanner(AFSCQPlanner):
    settings: NetworkSettings

    def __init__(self, settings: NetworkSettings, data: PlanningData) -> None:
        # Among sparse states every candidate has a witness as near as a logged step's, so the witness
        # score serves only where there is no inverse model for the cycle score.
        infers = data.grounding.has_action_space and settings.actuator in ("auto", "inverse")
        score = "cycle" if infers else "witness"
        super().__init__(settings, data, None, auto_score=score, auto_actuator="inverse")

    @property
    def transitions(self) -> Transitions:
        return self.data.transitions

    def graph(self, certificate: Certificate | None) -> SuccessorGraph:
        return SuccessorGraph.of(self.transitions, self.settings.neighbours, certificate)

    def critic(self, graph: SuccessorGraph) -> EdgeValues:
        """Q(s, s') = r + discount max Q(s', s''), over the accepted edges."""
        settings = self.settings
        if settings.value in ("exact", "neural"):
            warn_unused("value", settings.value, "the network planner has one critic, which is a network")
        discount = 0.0 if settings.value == "myopic" else settings.discount
        return fit_critic(graph, self.transitions, settings, discount)

    def pull(self, graph: SuccessorGraph, critic: EdgeValues) -> Pull:
        """How strongly each accepted edge pulls the policy."""
        return pull_of(graph, critic, self.data, self.settings)

    def policy(self, graph: SuccessorGraph, pull: Pull) -> Policy:
        """It learns the edges' actions, or else their successors, which the actuator then reaches."""
        settings, transitions = self.settings, self.transitions
        infers = isinstance(self.actuator, InverseModel)
        if infers and settings.policy == "direct":
            return fit_direct(graph, transitions, pull, self.pseudo_labels, settings, self.data.draw_seed())
        anchor = settings.anchor if infers else 1.0  # no other actuator has a loss to weigh against it
        return Proposer.fit(graph, transitions, pull, self.actuator, settings, anchor)

    def plan_with(self, certificate: Certificate | None) -> NetworkPlan:
        graph, actuator = self.graph(certificate), self.actuator
        self._pull = self.pull(graph, self.critic(graph))
        policy = self.policy(graph, self._pull)
        corrector = self.pseudo_labels.corrector if isinstance(actuator, InverseModel) else None
        return NetworkPlan(graph, actuator, policy, corrector, {"follows_best": self._pull.follows_best})

    def applicable(self) -> dict[str, bool]:
        infers = isinstance(self.actuator, InverseModel)
        anchors = infers and self.settings.policy == "proposer"
        counts = infers and not anchors and isinstance(self.pseudo_labels.inverse.actions, DiscreteActions)
        own = applying(NetworkSettings, policy=infers, anchor=anchors, visit_counter=counts)
        return own | self.stages_applicable()
