"""The rover's ground: where each terrain lies, and what it does to the two commands."""

from itertools import product

import numpy as np

from af_envs.arrays import Array
from af_envs.layouts.rooms import depths_from, neighbouring_rooms, signs_of_rooms, spanning_tree, winding_maze

TERRAINS = ".1234567"
LAWN = ","  # plain ground that the demonstrators keep off
SIGNS = f"SG{LAWN}{TERRAINS[1:]}"
_DRAFTS = 40
_ON_THE_WAY = 0.7  # of the rooms
_WEAKEST_GRIP = 0.7


def wirings(rng: np.random.Generator, mixed: bool) -> Array:
    """For each terrain, the matrix from the action to the wheels' commands.

    Plain ground passes the action on. The others are the seven ways to swap and reverse the wheels, in a
    random order. Each wheel then loses some grip or, if `mixed`, the action is rotated by up to 45°. That can
    give any orthogonal matrix, so no list of them replaces the labels.
    """
    plain, *others = (
        order * signs for order in (np.eye(2), np.eye(2)[::-1]) for signs in product((1, -1), repeat=2)
    )
    shuffled = rng.permutation(others)
    if not mixed:
        return np.array([plain, *shuffled * rng.uniform(_WEAKEST_GRIP, 1, (len(others), 2, 1))])
    angles = rng.uniform(-np.pi / 4, np.pi / 4, len(others))
    cosines, sines = np.cos(angles), np.sin(angles)
    return np.array([plain, *shuffled @ np.array([[cosines, sines], [-sines, cosines]]).T])


def generated(size: int, terrains: int, rng: np.random.Generator) -> Array:
    """A maze of rooms from the bottom left to the top right. Along the way, the terrains take turns."""
    pairs, rooms, start, goal = neighbouring_rooms(size), size**2, size * (size - 1), size - 1

    def dead_ends(passages: Array) -> Array:
        return np.setdiff1d(np.flatnonzero(np.bincount(passages.ravel()) == 1), [start, goal])

    passages = min(
        (pairs[spanning_tree(pairs, rng)] for _ in range(_DRAFTS)),
        key=lambda own: (
            not len(dead_ends(own)),
            abs(depths_from(start, own)[goal] + 1 - _ON_THE_WAY * rooms),
        ),
    )
    grounds = np.array(list(TERRAINS))[depths_from(start, passages) % terrains]
    grounds[dead_ends(passages)] = LAWN
    return signs_of_rooms(passages, grounds, start, goal)


def generated_along(size: int, terrains: int, length: int, rng: np.random.Generator) -> Array:
    """The way leads through `length` rooms and all others are lawn, so that any two draws are about alike."""
    passages, way = winding_maze(size, length, rng)
    grounds = np.full(size**2, LAWN)
    grounds[way] = np.resize(list(TERRAINS[:terrains]), length)
    return signs_of_rooms(passages, grounds, way[0], way[-1])


def terrain_numbers(signs: Array) -> Array:
    """By x and y. The start and the goal lie on plain ground."""
    return np.char.find(TERRAINS, signs[::-1].T).clip(0)
