"""A floor of squares: its walls as few boxes, and ways across it.

A search from corner to corner, as in `geometry.Route`, would take the cube of the number of walls.
"""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra

from af_envs.arrays import Array
from af_envs.layouts.graphs import graph_of
from af_envs.mazes.geometry import blocked, grown

_SIGHT = 3.0  # how far ahead a driver looks for a short cut
_WIDEST_CLEARANCE = 0.4  # of a square, so that the middle of a corridor stays in sight


def merged(solid: Array) -> Array:
    """Boxes, as (box, corner, axis), that cover just the solid squares. They may overlap."""
    left, boxes = solid.copy(), []
    for x, y in np.argwhere(solid):
        if left[x, y]:
            across, up = _run(solid[x:, y]), _run(solid[x, y:])
            wide = across, _run(solid[x : x + across, y:].all(axis=0))
            tall = _run(solid[x:, y : y + up].all(axis=1)), up
            width, height = max(wide, tall, key=lambda box: left[x : x + box[0], y : y + box[1]].sum())
            left[x : x + width, y : y + height] = False
            boxes.append([(x, y), (x + width, y + height)])
    return np.array(boxes, dtype=np.float64).reshape(-1, 2, 2)


def _run(flags: Any) -> int:
    """How many are set before the first that is not."""
    return len(flags) if flags.all() else int(flags.argmin())


class Squares:
    def __init__(self, floor: Array, side: float) -> None:
        """`floor` says by x and y which squares are free."""
        self.floor, self.side = floor, side
        self.numbers = np.arange(floor.size).reshape(floor.shape)
        self.places = self.centres(np.argwhere(np.ones_like(floor)))  # by number
        self._last = np.array(floor.shape) - 1
        # A diagonal move needs all four squares round it, or it would cut a corner.
        roomy = floor[:-1, :-1] & floor[1:, :-1] & floor[:-1, 1:] & floor[1:, 1:]
        numbers = self.numbers
        moves = (
            (numbers[:-1], numbers[1:], floor[:-1] & floor[1:], 1.0),
            (numbers[:, :-1], numbers[:, 1:], floor[:, :-1] & floor[:, 1:], 1.0),
            (numbers[:-1, :-1], numbers[1:, 1:], roomy, np.sqrt(2)),
            (numbers[1:, :-1], numbers[:-1, 1:], roomy, np.sqrt(2)),
        )
        tails, heads, lengths = np.hstack(
            [(tail[free], head[free], np.full(free.sum(), length)) for tail, head, free, length in moves]
        )
        self.moves = graph_of(floor.size, tails, heads, lengths)

    def of(self, places: Array) -> Array:
        """The square of each place, or the nearest one."""
        return np.minimum(np.maximum(places // self.side, 0), self._last).astype(np.intp)

    def centres(self, squares: Array) -> Array:
        return (squares + 0.5) * self.side

    def walls_near(self, places: Array) -> Array:
        """The solid squares that a line between two of the places could graze, as boxes."""
        squares = self.of(places)
        low, high = np.maximum(squares.min(axis=0) - 1, 0), squares.max(axis=0) + 2
        corners = low + np.argwhere(~self.floor[low[0] : high[0], low[1] : high[1]])
        return (corners[:, None] + [[0], [1]]) * self.side


class SquareWay:
    """It follows the shortest chain of squares, and heads for the furthest of them that is in sight."""

    def __init__(self, squares: Squares, destinations: Array, clearance: float) -> None:
        self._squares, self._clearance = squares, min(clearance, _WIDEST_CLEARANCE * squares.side)
        ends = squares.numbers[tuple(squares.of(destinations).T)]
        self._onward = dijkstra(
            squares.moves, directed=False, indices=ends, return_predecessors=True, min_only=True
        )[1]
        self._destinations = destinations
        self._sight = max(2, round(_SIGHT / squares.side))

    def heading(self, position: Array) -> Array:
        squares = self._squares
        chain = [squares.numbers[tuple(squares.of(position))]]
        while len(chain) <= self._sight and self._onward[chain[-1]] >= 0:
            chain.append(self._onward[chain[-1]])
        waypoints = squares.places[chain[1:]]
        if self._onward[chain[-1]] < 0:
            last = np.abs(self._destinations - squares.places[chain[-1]]).max(axis=1).argmin()
            waypoints = np.vstack([waypoints, self._destinations[last]])
        walls = grown(squares.walls_near(np.vstack([position, waypoints])), self._clearance)
        # No wall lies before the first waypoint, even where one is nearer than the clearance.
        in_sight = np.flatnonzero(~blocked(walls, position, waypoints))
        return waypoints[in_sight.max(initial=0)] - position
