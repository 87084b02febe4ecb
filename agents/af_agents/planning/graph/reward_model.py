"""Rewards for edges that nobody took."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Transitions, distinct_rows
from af_agents.reachability.neighbours import Neighbours
from af_datasets.types import Array

# Rewards mostly depend on where a step ends, so its start counts for less.
_SOURCE_WEIGHT = 0.25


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

    @classmethod
    def fit(cls, transitions: Transitions, neighbours: int) -> "NeighbourRewards":
        keys = _keys(transitions.states, transitions.next_states)
        distinct, inverse = distinct_rows(np.column_stack([keys, transitions.terminations]))
        means = np.bincount(inverse, transitions.rewards) / np.bincount(inverse)
        return cls(keys[distinct], means, transitions.terminations[distinct], neighbours)

    @cached_property
    def _tables(self) -> dict[bool, tuple[Neighbours, Array]]:
        kinds = {bool(ends): self.terminations == ends for ends in np.unique(self.terminations)}
        return {ends: (Neighbours(self.keys[which]), self.rewards[which]) for ends, which in kinds.items()}

    def __call__(self, states: Array, next_states: Array, terminal: Array) -> Array:
        keys, predicted = _keys(states, next_states), np.zeros(len(states))
        for ends, (index, rewards) in self._tables.items():
            nearest = index.nearest(keys[terminal == ends], min(self.neighbours, len(rewards)))
            predicted[terminal == ends] = rewards[nearest].mean(axis=1)
        return predicted


def _keys(states: Array, next_states: Array) -> Array:
    return np.hstack([_SOURCE_WEIGHT * states, next_states])
