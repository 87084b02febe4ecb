"""`afscq` on a graph of dataset states, for data in which a step can land on any node nearby.

1. Retrieve each state's `k` nearest nodes as its candidate successors.
2. Certify those whose edge resembles several logged transitions: the witness score.
3. Value the accepted edges by value iteration.
4. Select the best of them in each step, and
5. actuate it by ridge regression from the move to the action.
"""

from af_agents.algorithms.planners.afscq_stages import AFSCQPlanner, StageSettings
from af_agents.common.baseline import applying
from af_agents.common.transitions import Transitions
from af_agents.planning.graph.neural_critic import NeuralCritic, NeuralCriticSettings
from af_agents.planning.graph.plan import GraphPlan, SelectionSettings
from af_agents.planning.graph.retrieval import Retrieval, RetrievalSettings
from af_agents.planning.graph.value_iteration import Critic, exact_critic, myopic_critic
from af_agents.planning.planner import PlanningData
from af_agents.reachability.certificates import Certificate
from af_agents.reachability.graph import Graph


class GraphSettings(StageSettings, RetrievalSettings, NeuralCriticSettings, SelectionSettings):
    """The graph planner's settings, which are those of its stages."""


class GraphPlanner(AFSCQPlanner):
    settings: GraphSettings

    def __init__(self, settings: GraphSettings, data: PlanningData) -> None:
        self.retrieval = Retrieval(settings, data)
        super().__init__(
            settings, data, self.retrieval.believable, auto_score="witness", auto_actuator="ridge"
        )

    @property
    def transitions(self) -> Transitions:
        return self.retrieval.transitions

    def graph(self, certificate: Certificate | None) -> Graph:
        return self.retrieval.graph(certificate)

    def critic(self, graph: Graph) -> Critic:
        """Q(s, s') = r(s, s') + discount max Q(s', s''), over the accepted edges."""
        match self.settings.value:
            case "neural" if len(graph.edges[0]):  # without edges, there is nothing to regress on
                return NeuralCritic.fit(graph, self.transitions, self.settings)
            case "myopic":
                return myopic_critic(graph, self.transitions)
        return exact_critic(graph, self.transitions, self.settings.discount)

    def plan_with(self, certificate: Certificate | None) -> GraphPlan:
        graph = self.graph(certificate)
        return GraphPlan(graph, self.critic(graph), self.actuator, self.settings.choice == "restless")

    def applicable(self) -> dict[str, bool]:
        stages, momentum = self.stages_applicable(), self.data.choice.momentum
        neural = self.settings.value == "neural"
        steps = {"model_steps": stages["model_steps"] or momentum or neural, "critic_steps": neural}
        return applying(GraphSettings, spacing=not momentum) | stages | steps
