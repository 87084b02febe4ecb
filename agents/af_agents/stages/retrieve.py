"""Retrieve: the dataset states that become graph nodes, and the nearest of them as candidates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import faiss
import numpy as np
from scipy.spatial import KDTree

from af_agents.latent import Transitions
from af_agents.storable import storable
from af_datasets.types import Array


@storable
@dataclass(frozen=True)
class Nodes:
    rows: Array
    latents: Array
    terminal: Array

    @classmethod
    def spread_over(
        cls, transitions: Transitions, spacing: float, rng: np.random.Generator, most: int
    ) -> "Nodes":
        """Dataset states at least `spacing` steps apart, with every other state that near to one.

        In dense data the k nearest of all states lie within a fraction of a step. Thinned like this,
        k candidates span the same distance everywhere. If that takes more than `most`, a random
        part is kept.
        """
        latents = transitions.latents
        terminal = np.zeros(len(latents), dtype=bool)
        terminal[transitions.rows[transitions.terminations] + 1] = True
        tree = KDTree(latents)
        covered = np.zeros(len(latents), dtype=bool)
        kept: list[int] = []
        for row in rng.permutation(len(latents)):
            if not covered[row] and len(kept) < most:
                kept.append(row)
                near = np.array(tree.query_ball_point(latents[row], spacing * transitions.step))
                covered[near[terminal[near] == terminal[row]]] = True
        rows = np.sort(kept)
        return cls(rows, latents[rows], terminal[rows])

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _index(self) -> Any:
        index = faiss.IndexFlatL2(self.latents.shape[1])
        index.add(self.latents.astype(np.float32))
        return index

    def nearest(self, latents: Array, k: int) -> Array:
        """The k nearest nodes of each latent, nearest first."""
        return self._index.search(latents.astype(np.float32), min(k, len(self)))[1]

    def snap(self, latents: Array) -> Array:
        return self.nearest(latents, 1)[:, 0]
