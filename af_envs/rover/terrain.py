"""The rover's ground: where each terrain lies, and what it does to the two commands."""

from itertools import product

import numpy as np

from af_envs.arrays import Array
from af_envs.layouts.rooms import neighbouring_rooms, spanning_tree, way_lengths

TERRAINS = ".1234567"
LAWN = ","  # plain ground that the demonstrators keep off
SIGNS = f"SG{LAWN}{TERRAINS[1:]}"
_ROOM, _PITCH = 3, 4
_DRAFTS = 40
_ON_THE_WAY = 0.7  # of the rooms
_WEAKEST_GRIP = 0.7


def wirings(rng: np.random.Generator) -> Array:
    """For each terrain, the matrix from the action to the wheels' commands.

    Plain ground passes the action on. The others are the seven ways to swap and reverse the wheels, in a
    random order, and each wheel loses some grip.
    """
    plain, *others = (
        order * signs for order in (np.eye(2), np.eye(2)[::-1]) for signs in product((1, -1), repeat=2)
    )
    return np.array([plain, *rng.permutation(others) * rng.uniform(_WEAKEST_GRIP, 1, (len(others), 2, 1))])


def generated(size: int, terrains: int, rng: np.random.Generator) -> Array:
    """A maze of rooms from the bottom left to the top right. Along the way, the terrains take turns."""
    pairs, rooms, start, goal = neighbouring_rooms(size), size**2, size * (size - 1), size - 1

    def distances(passages: Array, origin: int) -> Array:
        return way_lengths(np.vstack([passages, passages[:, ::-1]]), rooms, origin)

    def dead_ends(passages: Array) -> Array:
        return np.setdiff1d(np.flatnonzero(np.bincount(passages.ravel()) == 1), [start, goal])

    passages = min(
        (pairs[spanning_tree(pairs, rng)] for _ in range(_DRAFTS)),
        key=lambda own: (not len(dead_ends(own)), abs(distances(own, start)[goal] + 1 - _ON_THE_WAY * rooms)),
    )
    depths = distances(passages, start).astype(int)
    grounds = np.array(list(TERRAINS))[depths % terrains]
    grounds[dead_ends(passages)] = LAWN

    signs = np.full((_PITCH * size + 1,) * 2, "#")
    corners = 1 + _PITCH * np.column_stack(np.divmod(np.arange(rooms), size))
    # A passage has the ground of the room that is nearer to the start.
    for first, second in passages:
        (top, left), (bottom, right) = corners[first], corners[second] + _ROOM
        signs[top:bottom, left:right] = grounds[min(first, second, key=depths.__getitem__)]
    for (top, left), ground in zip(corners, grounds, strict=True):
        signs[top : top + _ROOM, left : left + _ROOM] = ground
    signs[*corners[start] + 1], signs[*corners[goal] + 1] = "S", "G"
    return signs


def terrain_numbers(signs: Array) -> Array:
    """By x and y. The start and the goal lie on plain ground."""
    return np.char.find(TERRAINS, signs[::-1].T).clip(0)
