"""Select: which accepted successor to aim at."""

import numpy as np

from af_datasets.types import Array

_PATIENCE = 2
_SAME_PLACE = 0.5  # in steps


class LeastTriedSelector:
    """The best edge among those tried least in this episode, so that a failing one cannot stall it.

    An edge gets `_PATIENCE` tries before it drops behind the others, since on a slippery floor a good
    one may fail once. Tries of nearly the same edge count as tries of it.
    """

    def __init__(self, step: float) -> None:
        self._radius = _SAME_PLACE * step
        self._states: list[Array] = []
        self._next_states: list[Array] = []

    def choose(self, state: Array, next_states: Array, values: Array) -> int:
        rounds = self._tries(state, next_states) // _PATIENCE
        choice = int(np.where(rounds == rounds.min(), values, -np.inf).argmax())
        self._states.append(state)
        self._next_states.append(next_states[choice])
        return choice

    def _tries(self, state: Array, next_states: Array) -> Array:
        if not self._states:
            return np.zeros(len(next_states), dtype=int)
        from_here = np.linalg.norm(np.array(self._states) - state, axis=1) < self._radius
        aimed_at = np.array(self._next_states)[from_here]
        return (np.linalg.norm(next_states[:, None] - aimed_at, axis=2) < self._radius).sum(axis=1)
