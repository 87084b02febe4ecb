"""A plan for a few discrete actions whose outcomes may be random: backups are expectations."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from af_agents.action_spaces import DiscreteActions
from af_agents.latent import Transitions
from af_agents.reporting import graph_summary
from af_agents.stages.actuate import RidgeDecoder
from af_agents.stages.retrieve import Nodes
from af_agents.stages.reward import NeighbourRewards
from af_agents.stages.value import dead_end_value, fixed_point
from af_agents.storable import storable
from af_datasets.types import Action, Array


@storable
@dataclass(frozen=True)
class TablePlan:
    nodes: Nodes
    aims: Array  # (node, action): the likeliest next node, or -1 where the action's effect is unknown
    values: Array  # (node, action)
    actions: DiscreteActions
    fallback: RidgeDecoder

    # The values already allow for failure, so a failed step is no reason to try another.
    restless = False

    @classmethod
    def solve(
        cls,
        nodes: Nodes,
        weights: Any,
        transitions: Transitions,
        actions: DiscreteActions,
        discount: float,
        fallback: RidgeDecoder,
    ) -> "TablePlan":
        """`weights` is sparse, with a row for each node and action, and a column for each next node."""
        totals = weights.sum(axis=1)
        kernel = weights.multiply(1 / np.maximum(totals, 1e-12)[:, None]).tocoo()
        rewards = NeighbourRewards.fit(transitions, neighbours=1)(
            nodes.latents[kernel.row // actions.count], nodes.latents[kernel.col], nodes.terminal[kernel.col]
        )
        expected = np.bincount(kernel.row, kernel.data * rewards, minlength=len(totals))
        dead_end, kernel = dead_end_value(transitions, discount), kernel.tocsr()

        def action_values(values: Array) -> Array:
            backed_up = np.where(totals > 0, expected + discount * (kernel @ values), dead_end)
            return backed_up.reshape(len(nodes), actions.count)

        values = fixed_point(
            lambda v: np.where(nodes.terminal, 0.0, action_values(v).max(axis=1)), len(nodes)
        )
        aims = np.where(totals > 0, kernel.argmax(axis=1), -1).reshape(len(nodes), actions.count)
        return cls(nodes, aims, action_values(values), actions, fallback)

    def options(self, latent: Array) -> tuple[Array, Array]:
        node = self.nodes.snap(latent[None])[0]
        known = self.aims[node] >= 0
        return self.nodes.rows[self.aims[node, known]], self.values[node, known]

    def action(self, source: Array, target: Array) -> Action:
        """The best of the actions that aim nearest to the target."""
        node = self.nodes.snap(source[None])[0]
        if (self.aims[node] < 0).all():
            return self.fallback(source, target)
        misses = np.linalg.norm(self.nodes.latents[self.aims[node]] - target, axis=1)
        misses[self.aims[node] < 0] = np.inf
        return self.actions.to_action(np.where(misses == misses.min(), self.values[node], -np.inf))

    def summary(self) -> dict[str, float]:
        sources, actions = np.nonzero(self.aims >= 0)
        return graph_summary(self.nodes.terminal, sources, self.aims[sources, actions])
