"""A square of rooms with random passages between them, from which procedural worlds are made."""

import numpy as np
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree

from af_envs.arrays import Array
from af_envs.layouts.graphs import graph_of

LARGEST_SEED = 2**32 - 1


def neighbouring_rooms(size: int) -> Array:
    """Every pair that a passage could join, with the lower number first. Rooms are in reading order."""
    rooms = np.arange(size**2).reshape(size, size)
    pairs = [np.column_stack([own[:, :-1].ravel(), own[:, 1:].ravel()]) for own in (rooms, rooms.T)]
    return np.vstack(pairs)


def spanning_tree(pairs: Array, rng: np.random.Generator) -> Array:
    """A mask of just enough of the pairs to join all rooms."""
    weights, rooms = 1 + rng.random(len(pairs)), pairs.max() + 1
    tree = minimum_spanning_tree(graph_of(rooms, pairs[:, 0], pairs[:, 1], weights))
    return np.isin(weights, tree.data)


def way_lengths(passages: Array, rooms: int, origin: int, lengths: Array | float = 1.0) -> Array:
    """Of the shortest way to each room. A passage leads from its first room to its second."""
    return dijkstra(graph_of(rooms, passages[:, 0], passages[:, 1], lengths), indices=origin)
