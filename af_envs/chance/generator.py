"""Draws a map: rooms joined by a long way that is safe, and by short cuts that take luck."""

from itertools import pairwise

import numpy as np

from af_envs.arrays import Array
from af_envs.layouts.rooms import neighbouring_rooms, spanning_tree, way_lengths

_ROOM, _PITCH = 3, 6
_DRAFTS = 60
_BRIDGES = 0.6  # of the safe passages. They look as deadly as the icy ones, so shunning pits leads nowhere.
_CONVEYORS = 0.2  # of the short cuts
_LAWNS = 0.4  # of the rooms
_FEWEST_TEMPTATIONS = 2
_HAIR = 1e-3


def generated(size: int, surfaces: str, shortcuts: float, rng: np.random.Generator) -> Array:
    """The start is at the bottom left, the key at the bottom right, and the goal behind a door at the top.

    `surfaces` holds their signs, icy and firm ones by turns.
    """
    start, key, goal, pairs = size * (size - 1), size**2 - 1, 0, neighbouring_rooms(size)
    drafts = [_passages(pairs, goal, shortcuts, rng) for _ in range(_DRAFTS)]
    kinds = max(drafts, key=lambda kinds: _merit(pairs, kinds, size**2, (start, key, goal)))

    side = _PITCH * (size - 1) + _ROOM + 2
    signs = np.full((side, side), "#")
    centres = 2 + _PITCH * np.column_stack(np.divmod(np.arange(size**2), size))
    for row, column in centres:
        signs[row - 1 : row + 2, column - 1 : column + 2] = "."
        signs[row, column] = "," if rng.random() < _LAWNS else "."
    for (first, second), kind in zip(pairs, kinds, strict=True):
        middle, along = (centres[first] + centres[second]) // 2, (centres[second] - centres[first]) // _PITCH
        pair = 2 * int(rng.integers(len(surfaces) // 2))
        ice, firm = surfaces[pair], surfaces[pair + 1]
        belts = "v^" if along[0] else "><"
        laid = {"ice": ice, "bridge": firm, "onward": belts[0], "back": belts[1], "wall": "#"}
        for step in -1, 0, 1:
            signs[*(middle + step * along)] = laid.get(kind, ".")
        if kind in ("ice", "bridge"):
            signs[*(middle + along[::-1])] = signs[*(middle - along[::-1])] = "X"
        if kind == "door":
            signs[*middle] = "D"
    for room, sign in (start, "S"), (key, "K"), (goal, "G"):
        signs[*centres[room]] = sign
    return signs


def _passages(pairs: Array, goal: int, shortcuts: float, rng: np.random.Generator) -> Array:
    """What joins each pair of rooms. The goal's room has one door, and no other way in."""
    at_goal = (pairs == goal).any(axis=1)
    safe = np.zeros(len(pairs), dtype=bool)
    safe[~at_goal] = spanning_tree(pairs[~at_goal], rng)
    bridged, opened, belted, onward = (
        rng.random(len(pairs)) < share for share in (_BRIDGES, shortcuts, _CONVEYORS, 0.5)
    )
    kinds = np.select(
        [at_goal, safe & bridged, safe, ~opened, belted & onward, belted],
        ["wall", "bridge", "corridor", "wall", "onward", "back"],
        "ice",
    )
    kinds[rng.choice(np.flatnonzero(at_goal))] = "door"
    return kinds


def _merit(pairs: Array, kinds: Array, rooms: int, stops: tuple[int, ...]) -> tuple[int, float]:
    """First that every shortest way crosses ice, and more than once. Then that the safe way is short."""
    ways, own = np.vstack([pairs, pairs[:, ::-1]]), np.tile(kinds, 2)
    passable, icy = np.append(kinds != "back", kinds != "onward") & (own != "wall"), own == "ice"
    # Ice counts a hair longer, so the shortest way's fraction counts its fewest crossings.
    shortest, safe = (
        sum(
            way_lengths(ways[used], rooms, here, 1 + _HAIR * icy[used])[there]
            for here, there in pairwise(stops)
        )
        for used in (passable, passable & ~icy)
    )
    return min(round(shortest % 1 / _HAIR), _FEWEST_TEMPTATIONS), -safe
