"""Logged steps that a graph should not believe: an encoder or a sensor lost the agent for a moment."""

import numpy as np

from af_agents.common.transitions import Transitions
from af_agents.reachability.neighbours import Neighbours
from af_agents.reachability.nodes import Nodes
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


def without_strays(nodes: Nodes, transitions: Transitions) -> Nodes:
    """Drops the nodes that lie much farther from other states than those do (Breunig and others 2000).

    Thinning keeps every outlier, and one inside a wall would be a stepping stone across it.
    """
    if transitions.finite or len(transitions.rows) <= _COMPANY:
        return nodes
    states = transitions.latents[np.union1d(transitions.rows, transitions.rows + 1)]
    index = Neighbours(states)
    near = index.nearest(nodes.latents, _COMPANY)
    asked, places = np.unique(near, return_inverse=True)
    radii = index.distances(states[asked], _COMPANY)[:, -1][places]
    kept = nodes.terminal | (radii[:, 0] <= _STRAY * np.median(radii[:, 1:], axis=1))
    return Nodes(nodes.rows[kept], nodes.latents[kept], nodes.terminal[kept])
