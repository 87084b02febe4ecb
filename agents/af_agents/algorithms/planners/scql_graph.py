"""`scql` for continuous actions where nodes cover the data: exact values over the reachable nodes."""

from af_agents.algorithms.planners.scql_stages import MOST_STEPS, ReachabilitySettings, fit_models
from af_agents.common.baseline import applying
from af_agents.planning.graph.plan import GraphPlan, SelectionSettings
from af_agents.planning.graph.retrieval import Retrieval, RetrievalSettings
from af_agents.planning.graph.value_iteration import exact_critic
from af_agents.planning.planner import Planner, PlannerSettings, PlanningData
from af_agents.reachability.certificates import Certificate


class GraphSettings(ReachabilitySettings, PlannerSettings, RetrievalSettings, SelectionSettings):
    """The graph planner's settings, which are those of its stages."""


class GraphPlanner(Planner):
    def __init__(self, settings: GraphSettings, data: PlanningData) -> None:
        self.settings, self.data = settings, data

    def plan(self) -> GraphPlan:
        settings, retrieval = self.settings, Retrieval(self.settings, self.data)
        # One false edge can undo the plan, and a thin wall is learned last, however small the data.
        models = fit_models(settings, self.data, MOST_STEPS)
        graph = retrieval.graph(Certificate(models, settings.tolerance))

        # Q(s, s') = r(s, s') + discount max Q(s', s''). The inverse model reaches the best successor.
        critic = exact_critic(graph, retrieval.transitions, settings.discount)
        return GraphPlan(graph, critic, models.inverse, settings.choice == "restless")

    def applicable(self) -> dict[str, bool]:
        return applying(GraphSettings, spacing=not self.data.choice.momentum)
