"""Value: Q(s, s') for an edge from any latent to a node."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Transitions
from af_agents.planning.graph.reward_model import NeighbourRewards
from af_agents.reachability.graph import EDGES_AT_ONCE, Graph
from af_agents.reachability.neighbours import blocks
from af_agents.reachability.nodes import Nodes
from af_datasets.types import Array

_CONVERGED = 1e-9


class Critic(Protocol):
    def __call__(self, states: Array, targets: Array, nodes: Nodes) -> Array:
        """Q of the edge from each of `states` to the node that `targets` numbers."""


@storable
@dataclass(frozen=True)
class TableCritic:
    rewards: NeighbourRewards
    onward: Array  # each node's discounted value

    def __call__(self, states: Array, targets: Array, nodes: Nodes) -> Array:
        return self.rewards(states, nodes.latents[targets], nodes.terminal[targets]) + self.onward[targets]


def exact_critic(graph: Graph, transitions: Transitions, discount: float) -> TableCritic:
    """Value iteration on the graph, to convergence."""
    nodes, (sources, targets) = graph.nodes, graph.edges
    model = NeighbourRewards.fit(transitions, neighbours=1)
    rewards = np.concatenate(
        [
            model(nodes.latents[sources[part]], nodes.latents[targets[part]], nodes.terminal[targets[part]])
            for part in blocks(len(sources), EDGES_AT_ONCE)
        ]
    )
    values = _optimal_values(graph, rewards, discount, dead_end_value(transitions, discount))
    return TableCritic(model, discount * values)


def _optimal_values(graph: Graph, rewards: Array, discount: float, dead_end: float) -> Array:
    """Each sweep backs up only the edges into nodes that rose in the last, so long ways cost little.

    That takes starting from below: no node is worth less than a dead end, or the worst reward for ever.
    """
    count, (sources, targets) = len(graph.nodes), graph.edges
    departures = (rewards, targets, sources.searchsorted(np.arange(count + 1)))
    arrivals = sparse.csr_array(departures, (count, count)).T.tocsr()
    floor = min(rewards.min(initial=0.0) / (1 - discount), dead_end)
    values = graph.best_values(np.full(len(rewards), floor), dead_end)
    risen = np.arange(count)
    while len(risen):
        edges = arrivals[risen]
        offers = edges.data + np.repeat(discount * values[risen], np.diff(edges.indptr))
        current = values[edges.indices]
        better = offers > current + _CONVERGED * np.maximum(np.abs(current), 1)
        np.maximum.at(values, edges.indices[better], offers[better])
        risen = np.unique(edges.indices[better])
    return values


def myopic_critic(graph: Graph, transitions: Transitions) -> TableCritic:
    """The neighbours' reward, with no backup."""
    return TableCritic(NeighbourRewards.fit(transitions, neighbours=5), np.zeros(len(graph.nodes)))


def dead_end_value(transitions: Transitions, discount: float) -> float:
    """The worse of earning the worst ordinary reward for ever, and of the worst ending."""
    ordinary = transitions.rewards[~transitions.terminations]
    return float(min(ordinary.min(initial=0.0) / (1 - discount), transitions.rewards.min()))


def fixed_point(backup: Callable[[Array], Array], size: int) -> Array:
    values = np.zeros(size)
    while True:
        values, previous = backup(values), values
        if not np.abs(values - previous).max() > _CONVERGED * max(1.0, np.abs(values).max()):
            return values
