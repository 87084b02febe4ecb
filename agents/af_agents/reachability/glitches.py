"""Logged steps that a graph should not believe: an encoder or a sensor lost the agent for a moment."""

import numpy as np

from af_agents.common.transitions import Transitions
from af_agents.reachability.neighbours import Neighbours
from af_datasets.types import Array

_FAR_OUT = 3.0  # Tukey's fence, in interquartile ranges
_COMPANY = 10
_STRAY = 1.5


def is_believable(transitions: Transitions) -> Array:
    """Neither far longer than other steps, nor an ending amid states where episodes go on.

    One such step would be a short cut or a false goal, and the maximum in the backup would find it.
    """
    lengths = np.linalg.norm(transitions.moves, axis=1)
    if transitions.finite or not lengths.any():
        return np.ones(len(lengths), dtype=bool)
    lower, upper = np.quantile(lengths[lengths > 0], [0.25, 0.75])
    believable = lengths <= upper + max(_FAR_OUT * (upper - lower), upper)
    if (ends := transitions.terminations).any():
        arrivals = transitions.next_states
        company = ends[Neighbours(arrivals).nearest(arrivals[ends], _COMPANY)].mean(axis=1)
        believable[ends] &= company >= np.median(company) / 2
    return believable


def strays(transitions: Transitions) -> Array:
    """The rows that lie much farther from other states than those do (Breunig and others 2000).

    Thinning would keep every one, and one inside a wall would be a stepping stone across it. They go before
    the thinning, since a node that is dropped after it leaves a hole in the graph.
    """
    rows = np.union1d(transitions.rows, transitions.rows + 1)
    if transitions.finite or len(transitions.rows) <= _COMPANY:
        return rows[:0]
    states = transitions.latents[rows]
    near = Neighbours(states).nearest(states, _COMPANY)
    radii = np.linalg.norm(states[near[:, -1]] - states, axis=1)[near]
    return rows[radii[:, 0] > _STRAY * np.median(radii[:, 1:], axis=1)]
