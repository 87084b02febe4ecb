"""Retrieve: the candidate edges of whichever planner a dataset gets."""

import numpy as np

from af_agents.common.transitions import Transitions
from af_agents.planning.choice import has_momentum, uses_network_planner
from af_agents.planning.settings import GraphSettings
from af_agents.reachability.certificates import Certificate
from af_agents.reachability.glitches import is_believable, strays
from af_agents.reachability.graph import Graph
from af_agents.reachability.nodes import Nodes
from af_agents.reachability.successor_graph import SuccessorGraph
from af_agents.training.networks import regress
from af_datasets.types import ActionFreeData


class Retrieval:
    def __init__(
        self, settings: GraphSettings, data: ActionFreeData, logged: Transitions, rng: np.random.Generator
    ) -> None:
        self._settings, self.with_networks = settings, uses_network_planner(data, settings)
        self.transitions, self.believable, self._drift = logged, np.ones(len(data), dtype=bool), None
        if self.with_networks:
            return
        if has_momentum(data, settings):
            # A state's successors are not its neighbours, and so few states are alike that all are needed.
            self._drift = regress("drift model", logged.states, logged.moves, settings.steps_of_a_model)
            self.nodes = Nodes.spread_over(logged, 0, rng, settings.max_nodes)
        else:
            self.believable = is_believable(logged)
            self.transitions = logged.take(self.believable)
            self.nodes = Nodes.spread_over(
                self.transitions, settings.spacing, rng, settings.max_nodes, strays(self.transitions)
            )

    def graph(self, certificate: Certificate | None) -> Graph | SuccessorGraph:
        settings = self._settings
        if self.with_networks:
            return SuccessorGraph.of(self.transitions, settings.neighbours, certificate)
        affordable = settings.max_candidates // len(self.nodes) if settings.max_candidates else settings.k
        return Graph(self.nodes, min(settings.k, max(affordable, 1)), certificate, self._drift)
