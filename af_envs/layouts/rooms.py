"""A square of rooms with random passages between them, from which procedural worlds are made."""

import math

import numpy as np
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree

from af_envs.arrays import Array
from af_envs.layouts.graphs import graph_of
from af_envs.layouts.maps import checked_integer

LARGEST_SEED = 2**32 - 1
_ROOM, _PITCH = 3, 4


def checked_seed(name: str, seed: int | None) -> int | None:
    return None if seed is None else checked_integer(name, seed, 0, LARGEST_SEED)


def neighbouring_rooms(size: int) -> Array:
    """Every pair that a passage could join, with the lower number first. Rooms are in reading order."""
    rooms = np.arange(size**2).reshape(size, size)
    pairs = [np.column_stack([own[:, :-1].ravel(), own[:, 1:].ravel()]) for own in (rooms, rooms.T)]
    return np.vstack(pairs)


def spanning_tree(pairs: Array, rng: np.random.Generator, last: Array | bool = False) -> Array:
    """A mask of just enough of the pairs to join all rooms. Those of `last` are taken only where needed."""
    weights, rooms = 1 + rng.random(len(pairs)) + last, pairs.max() + 1
    tree = minimum_spanning_tree(graph_of(rooms, pairs[:, 0], pairs[:, 1], weights))
    return np.isin(weights, tree.data)


def way_lengths(passages: Array, rooms: int, origin: int, lengths: Array | float = 1.0) -> Array:
    """Of the shortest way to each room. A passage leads from its first room to its second."""
    return dijkstra(graph_of(rooms, passages[:, 0], passages[:, 1], lengths), indices=origin)


def winding_maze(size: int, length: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The passages of a maze, and its way through `length` rooms from the start to the goal.

    The way begins as a part of a serpentine, and is then bent at random by backbite moves. A random walk
    would seldom get far without running into itself.
    """
    pairs, rooms = neighbouring_rooms(size), np.arange(size**2).reshape(size, size)
    rooms[1::2] = rooms[1::2, ::-1].copy()
    way, links = rooms.ravel()[:length].tolist(), np.vstack([pairs, pairs[:, ::-1]])
    for _ in range(20 * size**2):
        way = way[::-1] if rng.random() < 0.5 else way
        onward = int(rng.choice(links[links[:, 0] == way[-1], 1]))
        if onward in way:
            kept = way.index(onward) + 1
            way = way[:kept] + way[kept:][::-1]
        else:
            way = [*way[1:], onward]
    on_way = np.isin(pairs @ [size**2, 1], np.sort([way[:-1], way[1:]], axis=0).T @ [size**2, 1])
    return pairs[spanning_tree(pairs, rng, last=~on_way)], np.array(way)


def depths_from(start: int, passages: Array) -> Array:
    """How many passages lie between the start and each room of a maze."""
    return way_lengths(np.vstack([passages, passages[:, ::-1]]), passages.max() + 1, start).astype(int)


def signs_of_rooms(passages: Array, grounds: Array, start: int, goal: int) -> Array:
    """The map of a maze, with a sign for each room's ground. A passage has that of its nearer room."""
    size, depths = math.isqrt(len(grounds)), depths_from(start, passages)
    signs = np.full((_PITCH * size + 1,) * 2, "#")
    corners = 1 + _PITCH * np.column_stack(np.divmod(np.arange(size**2), size))
    for first, second in passages:
        (top, left), (bottom, right) = corners[first], corners[second] + _ROOM
        signs[top:bottom, left:right] = grounds[min(first, second, key=depths.__getitem__)]
    for (top, left), ground in zip(corners, grounds, strict=True):
        signs[top : top + _ROOM, left : left + _ROOM] = ground
    signs[*corners[start] + 1], signs[*corners[goal] + 1] = "S", "G"
    return signs
