"""The sparse graph of accepted edges, and the Bellman backup on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from af_agents.common.checkpoint import storable
from af_agents.reachability.certificates import Certificate
from af_agents.reachability.neighbours import blocks
from af_agents.reachability.nodes import Nodes
from af_agents.reachability.summary import graph_summary
from af_agents.training.networks import MLP
from af_datasets.types import Array

EDGES_AT_ONCE = 1_000_000


@storable
@dataclass(frozen=True)
class Graph:
    nodes: Nodes
    k: int
    certificate: Certificate | None
    drift: MLP | None = None  # the expected move. Under momentum, candidates are sought around its end.

    def edges_from(self, latents: Array) -> tuple[Array, Array]:
        """Retrieve, then certify: each accepted edge as an index into `latents` and a node."""
        candidates = self.nodes.nearest(latents + self.drift(latents) if self.drift else latents, self.k)
        sources, targets = np.arange(len(latents)).repeat(candidates.shape[1]), candidates.ravel()
        if self.certificate is None:
            return sources, targets
        accepted = self.certificate.accepts(latents[sources], self.nodes.latents[targets])
        return sources[accepted], targets[accepted]

    @cached_property
    def edges(self) -> tuple[Array, Array]:
        """Source and target nodes, sorted by source. Terminal nodes have no way out."""
        live = np.flatnonzero(~self.nodes.terminal)
        parts = []
        for part in blocks(len(live), EDGES_AT_ONCE // self.k):
            sources, targets = self.edges_from(self.nodes.latents[live[part]])
            parts.append(np.array([live[part][sources], targets], dtype=np.int32))
        sources, targets = np.concatenate(parts, axis=1)
        return sources, targets

    def certified_rows(self) -> Array:
        """The edges as pairs of dataset rows."""
        return self.nodes.rows[np.column_stack(self.edges)]

    @cached_property
    def _groups(self) -> tuple[Array, Array]:
        starts = np.flatnonzero(np.diff(self.edges[0], prepend=-1))
        return self.edges[0][starts], starts

    def best_values(self, edge_values: Array, dead_end: float) -> Array:
        """For each node, the value of its best edge."""
        values = np.where(self.nodes.terminal, 0.0, dead_end)
        sources, starts = self._groups
        values[sources] = np.maximum.reduceat(edge_values, starts)
        return values

    def summary(self) -> dict[str, float]:
        return graph_summary(self.nodes.terminal, *self.edges)
