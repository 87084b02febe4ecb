"""A layout read from a text map. The square (x, y) spans (x, y) to (x + 1, y + 1), times its size."""

from typing import Any

import numpy as np
from scipy import ndimage

from af_envs.arrays import Array
from af_envs.layouts import maps
from af_envs.mazes.geometry import BALL_RADIUS, GOAL_RADIUS
from af_envs.mazes.layout import Layout, Way
from af_envs.mazes.squares import Squares, SquareWay, merged

SMALLEST_SQUARE = 0.3  # the ball must fit through
WIDEST = 128  # in units; MuJoCo refuses a camera that sees 180 or more
MOST_GOALS = 100  # each is a shape to draw


class TextLayout(Layout):
    def __init__(self, text: maps.MapText, square_size: Any, start: Any = None, goal: Any = None) -> None:
        signs = maps.read_map(text, "SG")
        largest = WIDEST / max(signs.shape)
        is_number = isinstance(square_size, int | float | np.integer | np.floating)
        if not is_number or not SMALLEST_SQUARE <= square_size <= largest:
            raise ValueError(
                f"square_size must lie between {SMALLEST_SQUARE} and {largest:g} for this map, "
                f"not {square_size!r}"
            )
        side = float(square_size)
        self._squares = squares = Squares(_by_x_and_y(signs != "#"), side)
        self.size, self.walls = side * np.array(squares.floor.shape), side * merged(~squares.floor)

        start = None if start is None else self._checked_place("start", start)
        goal = None if goal is None else self._checked_place("goal", goal)
        first, last = (at if at is None else squares.of(at).tolist() for at in (start, goal))
        signs = maps.with_ends(signs, first, last)
        maps.require_a_way(signs)
        self.starts = squares.centres(maps.squares(signs, "S")) if start is None else start[None]
        self.goals = squares.centres(maps.squares(signs, "G")) if goal is None else goal[None]
        if len(self.goals) > MOST_GOALS:
            raise ValueError(f"A maze has at most {MOST_GOALS} goals, and this map has {len(self.goals)}")
        # These keep a start off the walls and the goals.
        self.goal_radius = GOAL_RADIUS * min(side, 1.0)
        self.start_spread = min(side / 5, side / 2 - BALL_RADIUS) if start is None else 0.0
        self._require_starts_off_goals()

        parts = ndimage.label(squares.floor)[0]
        self._reachable = np.argwhere(np.isin(parts, parts[_by_x_and_y(signs == "S")]))

    def way_to(self, destinations: Array, clearance: float, over_lawn: bool = False) -> Way:
        return SquareWay(self._squares, destinations, clearance)

    def in_wall(self, points: Array) -> Array:
        x, y = np.moveaxis(self._squares.of(points), -1, 0)
        return ~self._squares.floor[x, y] | ((points < 0) | (points > self.size)).any(axis=-1)

    def _candidate_place(self, rng: np.random.Generator) -> Array:
        square = self._reachable[rng.integers(len(self._reachable))]
        return ((square + rng.random(2)) * self._squares.side).clip(BALL_RADIUS, self.size - BALL_RADIUS)


def _by_x_and_y(rows: Array) -> Array:
    return rows[::-1].T
