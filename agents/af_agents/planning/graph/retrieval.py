"""Retrieve: nodes that cover the data, and the nearest of them as each state's candidate successors."""

import numpy as np
from pydantic import Field

from af_agents.common.baseline import Count
from af_agents.planning.choice import NodeSettings
from af_agents.planning.planner import PlanningData
from af_agents.reachability.certificates import Certificate
from af_agents.reachability.glitches import is_believable, strays
from af_agents.reachability.graph import Graph
from af_agents.reachability.nodes import Nodes
from af_agents.training.networks import MODEL_STEPS, regress


class RetrievalSettings(NodeSettings):
    k: int = Field(default=96, ge=1)
    max_candidates: Count = None
    model_steps: Count = None


class Retrieval:
    def __init__(self, settings: RetrievalSettings, data: PlanningData) -> None:
        self._settings, logged, rng = settings, data.transitions, data.rng
        self.transitions, self.believable, self._drift = logged, np.ones(len(logged.rows), dtype=bool), None
        if data.choice.momentum:
            # A state's successors are not its neighbours, and so few states are alike that all are needed.
            steps = settings.model_steps or MODEL_STEPS
            self._drift = regress("drift model", logged.states, logged.moves, steps)
            self.nodes = Nodes.spread_over(logged, 0, rng, settings.max_nodes)
        else:
            self.believable = is_believable(logged)
            self.transitions = logged.take(self.believable)
            self.nodes = Nodes.spread_over(
                self.transitions, settings.spacing, rng, settings.max_nodes, strays(self.transitions)
            )

    def graph(self, certificate: Certificate | None) -> Graph:
        settings = self._settings
        affordable = settings.max_candidates // len(self.nodes) if settings.max_candidates else settings.k
        return Graph(self.nodes, min(settings.k, max(affordable, 1)), certificate, self._drift)
