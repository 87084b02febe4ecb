"""Value: Q(s, s') for an edge from any latent to a node."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from af_agents.latent import Transitions
from af_agents.stages.graph import Graph
from af_agents.stages.retrieve import Nodes
from af_agents.stages.reward import NeighbourRewards
from af_agents.storable import storable
from af_datasets.types import Array


class Critic(Protocol):
    def __call__(self, sources: Array, targets: Array, nodes: Nodes) -> Array: ...


@storable
@dataclass(frozen=True)
class TableCritic:
    rewards: NeighbourRewards
    onward: Array  # each node's discounted value

    def __call__(self, sources: Array, targets: Array, nodes: Nodes) -> Array:
        return self.rewards(sources, nodes.latents[targets], nodes.terminal[targets]) + self.onward[targets]


def exact_critic(graph: Graph, transitions: Transitions, discount: float) -> TableCritic:
    """Value iteration on the graph, to convergence."""
    nodes, (sources, targets) = graph.nodes, graph.edges
    model = NeighbourRewards.fit(transitions, neighbours=1)
    rewards = model(nodes.latents[sources], nodes.latents[targets], nodes.terminal[targets])
    dead_end = dead_end_value(transitions, discount)
    values = fixed_point(lambda v: graph.best_values(rewards + discount * v[targets], dead_end), len(nodes))
    return TableCritic(model, discount * values)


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
        if not np.abs(values - previous).max() > 1e-9 * max(1.0, np.abs(values).max()):
            return values
