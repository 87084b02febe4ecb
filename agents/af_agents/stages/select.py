"""Select: which accepted successor to aim at."""

import numpy as np

from af_datasets.types import Array

_PATIENCE = 2
_SAME_PLACE = 0.5  # in steps


class Restless:
    """The best edge among those tried least in this episode, so that a failing one cannot stall it.

    An edge gets `_PATIENCE` tries before it drops behind the others, since on a slippery floor a good
    one may fail once. Tries of nearly the same edge count as tries of it.
    """

    def __init__(self, step: float) -> None:
        self._radius = _SAME_PLACE * step
        self._sources: list[Array] = []
        self._targets: list[Array] = []

    def choose(self, source: Array, targets: Array, values: Array) -> int:
        rounds = self._tries(source, targets) // _PATIENCE
        choice = int(np.where(rounds == rounds.min(), values, -np.inf).argmax())
        self._sources.append(source)
        self._targets.append(targets[choice])
        return choice

    def _tries(self, source: Array, targets: Array) -> Array:
        if not self._sources:
            return np.zeros(len(targets), dtype=int)
        from_here = np.linalg.norm(np.array(self._sources) - source, axis=1) < self._radius
        aimed_at = np.array(self._targets)[from_here]
        return (np.linalg.norm(targets[:, None] - aimed_at, axis=2) < self._radius).sum(axis=1)
