"""Retrieve: the dataset states that become graph nodes, and the nearest of them as candidates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Transitions, distinct_rows
from af_agents.reachability.neighbours import Exhaustive, Neighbours
from af_datasets.types import Array

_EXHAUSTIVE_NODES = 10_000


@storable
@dataclass(frozen=True)
class Nodes:
    rows: Array
    latents: Array
    terminal: Array

    @classmethod
    def spread_over(
        cls,
        transitions: Transitions,
        spacing: float,
        rng: np.random.Generator,
        most: int,
        strays: Array | None = None,
    ) -> "Nodes":
        """Dataset states at least `spacing` steps apart, with every other state that near to one.

        In dense data the k nearest of all states lie within a fraction of a step. Thinned like this,
        k candidates span the same distance everywhere. If that takes more than `most`, a random
        part is kept. Of the rows in `strays`, only a terminal one can become a node.
        """
        latents = transitions.latents
        terminal = np.zeros(len(latents), dtype=bool)
        terminal[transitions.rows[transitions.terminations] + 1] = True
        order = rng.permutation(np.union1d(transitions.rows, transitions.rows + 1))
        if strays is not None:
            order = order[terminal[order] | ~np.isin(order, strays)]
        if spacing > 0:
            kept = _thinned(latents, terminal, order, spacing * transitions.step, most)
        else:
            kept = order[np.sort(distinct_rows(np.column_stack([latents, terminal])[order])[0])[:most]]
        rows = np.sort(kept)
        return cls(rows, latents[rows], terminal[rows])

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _exhaustive(self) -> Exhaustive:
        return Exhaustive(self.latents)

    @cached_property
    def _indexed(self) -> Neighbours:
        return Neighbours(self.latents)

    def nearest(self, latents: Array, k: int) -> Array:
        """The k nearest nodes of each latent, nearest first."""
        if len(self) > _EXHAUSTIVE_NODES:
            return self._indexed.nearest(latents, k)
        return self._exhaustive.search(latents, k)[1]

    def snap(self, latents: Array) -> Array:
        return self.nearest(latents, 1)[:, 0]


def _thinned(latents: Array, terminal: Array, order: Array, radius: float, most: int) -> Array:
    tree = KDTree(latents, balanced_tree=False)
    covered = np.zeros(len(latents), dtype=bool)
    kept: list[int] = []
    for row in order.tolist():
        if not covered[row] and len(kept) < most:
            kept.append(row)
            near = np.array(tree.query_ball_point(latents[row], radius))
            covered[near[terminal[near] == terminal[row]]] = True
    return np.array(kept)
