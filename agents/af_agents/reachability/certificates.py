"""Certify: which candidate edges to believe.

A certificate scores an edge, lower for more plausible, and accepts it up to a threshold. Calibrating
that threshold on logged transitions bounds the share of *true* edges that are rejected by delta. It
bounds nothing about the false edges that are accepted.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Transitions, distinct_rows
from af_agents.errors import AgentError
from af_agents.reachability.neighbours import Neighbours
from af_datasets.types import Array

# On a grid most scores tie with the threshold, and rounding must not decide those.
_TIE = 1e-4


class Score(Protocol):
    def __call__(self, states: Array, next_states: Array) -> Array: ...


@storable
@dataclass(frozen=True)
class Certificate:
    score: Score
    threshold: float

    def accepts(self, states: Array, next_states: Array) -> Array:
        return within(self.score(states, next_states), self.threshold)


def within(scores: Array, threshold: float) -> Array:
    return scores <= threshold * (1 + _TIE)


def conformal_threshold(scores: Array, delta: float) -> float:
    """The bound that a fresh score, exchangeable with these, exceeds with probability at most delta."""
    rank = math.ceil((len(scores) + 1) * (1 - delta))
    if rank > len(scores):
        raise AgentError(
            f"{len(scores)} held-out transitions are too few for delta={delta}: raise delta or held_out."
        )
    return float(np.partition(scores, rank - 1)[rank - 1])


@storable
@dataclass(frozen=True)
class Witness:
    """The distance to the `count`th most similar logged transition, in where it happens and how it moves.

    Noise can make one logged step seem to cross a wall. It rarely does so for several in one place.
    """

    logged: Array
    count: int = 1

    @classmethod
    def of(cls, transitions: Transitions, count: int = 1) -> "Witness":
        logged = _place_and_move(transitions.states, transitions.next_states)
        return cls(logged[distinct_rows(logged)[0]], count)

    @cached_property
    def _index(self) -> Neighbours:
        return Neighbours(self.logged)

    def __call__(self, states: Array, next_states: Array) -> Array:
        return self._index.distances(_place_and_move(states, next_states), self.count)[:, -1]

    def as_if_new(self, transitions: Transitions) -> Array:
        """Scores that ignore exact repeats.

        Where transitions repeat, as on a grid, nearly every held-out score would be 0, and the
        certificate would accept no step that nobody took.
        """
        edges = _place_and_move(transitions.states, transitions.next_states)
        distances = self._index.distances(edges, self.count + 1)
        return np.where(distances[:, 0] > 0, distances[:, -2], distances[:, -1])


def _place_and_move(states: Array, next_states: Array) -> Array:
    return np.hstack([(states + next_states) / 2, next_states - states])
