"""Rewards for edges that nobody took."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Transitions, distinct_rows
from af_agents.reachability.neighbours import Neighbours
from af_datasets.types import Array

# Rewards mostly depend on where a step ends, so its start counts for less.
_SOURCE_WEIGHT = 0.25
_EXACT = 1e-4  # the largest error of a potential, as a share of the rewards' spread


@storable
@dataclass(frozen=True)
class Potential:
    """Rewards for progress: a constant, and the rise of a potential over finitely many states.

    A way back costs what the way there paid. A neighbour's reward could make such a round trip pay for ever.
    """

    states: Array
    levels: Array
    constant: float

    @classmethod
    def fit(cls, transitions: Transitions) -> "Potential | None":
        """None unless it gives every reward that does not end an episode, and could have failed to."""
        goes_on = ~transitions.terminations
        if not transitions.finite or len(np.unique(transitions.rewards[goes_on])) < 2:
            return None
        ordinary = transitions.take(goes_on)
        visited = np.vstack([ordinary.states, ordinary.next_states])
        distinct, numbers = distinct_rows(visited)
        edges, _ = distinct_rows(np.column_stack([*np.split(numbers, 2), ordinary.rewards]))
        if len(edges) <= len(distinct):
            return None
        leaves, enters = (
            sparse.eye_array(len(distinct), format="csr")[own[edges]] for own in np.split(numbers, 2)
        )
        terms, rewards = sparse.hstack([enters - leaves, np.ones((len(edges), 1))]), ordinary.rewards[edges]
        solution = lsqr(terms, rewards, atol=1e-12, btol=1e-12)[0]
        if np.abs(terms @ solution - rewards).max() > _EXACT * rewards.std():
            return None
        return cls(visited[distinct], solution[:-1], float(solution[-1]))

    @cached_property
    def _index(self) -> Neighbours:
        return Neighbours(self.states)

    def __call__(self, states: Array, next_states: Array) -> Array:
        before, after = (self.levels[self._index.nearest(own, 1)[:, 0]] for own in (states, next_states))
        return self.constant + after - before


@storable
@dataclass(frozen=True)
class NeighbourRewards:
    """The mean reward of the most similar logged transitions that end the episode, or do not, alike.

    A goal's reward that leaked onto an edge which does not end the episode could be collected for ever.
    """

    keys: Array
    rewards: Array
    terminations: Array
    neighbours: int
    potential: Potential | None = None  # if there is one, it gives the rewards that end no episode

    @classmethod
    def fit(cls, transitions: Transitions, neighbours: int) -> "NeighbourRewards":
        keys = _keys(transitions.states, transitions.next_states)
        distinct, inverse = distinct_rows(np.column_stack([keys, transitions.terminations]))
        means = np.bincount(inverse, transitions.rewards) / np.bincount(inverse)
        return cls(
            keys[distinct], means, transitions.terminations[distinct], neighbours, Potential.fit(transitions)
        )

    @cached_property
    def _tables(self) -> dict[bool, tuple[Neighbours, Array]]:
        kinds = {bool(ends): self.terminations == ends for ends in np.unique(self.terminations)}
        return {ends: (Neighbours(self.keys[which]), self.rewards[which]) for ends, which in kinds.items()}

    def __call__(self, states: Array, next_states: Array, terminal: Array) -> Array:
        keys, predicted = _keys(states, next_states), np.zeros(len(states))
        for ends, (index, rewards) in self._tables.items():
            nearest = index.nearest(keys[terminal == ends], min(self.neighbours, len(rewards)))
            predicted[terminal == ends] = rewards[nearest].mean(axis=1)
        if self.potential:
            predicted[~terminal] = self.potential(states[~terminal], next_states[~terminal])
        return predicted


def _keys(states: Array, next_states: Array) -> Array:
    return np.hstack([_SOURCE_WEIGHT * states, next_states])
