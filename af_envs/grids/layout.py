"""Gridworlds written as text: their cells, their dynamics and their picture."""

from typing import NamedTuple

import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.layouts.maps import MapText, Square, read_map, require_a_way, with_ends
from af_envs.tabular.mdp import FiniteMDP, tabulated

MOVES = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])  # up, right, down, left
SLIP = 0.2


class Tile(NamedTuple):
    colour: palette.Colour
    payoff: float | None = None  # entering a tile that has one ends the episode


_FLOOR = Tile(palette.FLOOR)
_TILES = {
    "#": Tile(palette.WALL),
    "~": Tile(palette.ICE),
    "G": Tile(palette.GOAL, 1.0),
    "X": Tile(palette.PIT, -1.0),
    "$": Tile(palette.EXIT, 0.75),
    "0": Tile(palette.BLANK, 0.0),
}


class Layout:
    """`#` is a wall, `~` ice and `S` the start. `G` is the goal, `X` a pit, `$` a safe exit and `0` a blank.

    Any other sign is floor. Cells are numbered in reading order. Positions are (x, y), from the bottom
    left corner.
    """

    def __init__(self, text: str) -> None:
        self._signs = np.array([list(row) for row in text.split()])
        self.height, self.width = self._signs.shape
        rows, columns = np.nonzero(self._signs != "#")
        self.signs = self._signs[rows, columns]
        self.positions = np.column_stack([columns, self.height - 1 - rows])
        cell_at = {(x, y): cell for cell, (x, y) in enumerate(self.positions)}
        self.neighbours = np.array(
            [[cell_at.get((x + dx, y + dy), cell) for dx, dy in MOVES] for (x, y), cell in cell_at.items()]
        )

    def cells(self, signs: str) -> Array:
        """A mask of the cells that carry one of the signs."""
        return np.isin(self.signs, list(signs))

    def moves(self, slip: float = 0.0) -> tuple[Array, Array]:
        """The successors of the four moves, and their chances. A move on ice may turn sideways."""
        return slipping(self.neighbours, np.where(self.cells("~"), slip, 0.0))

    def mdp(self, successors: Array, chances: Array, step_reward: float) -> FiniteMDP:
        payoffs = [_TILES.get(sign, _FLOOR).payoff for sign in self.signs]
        terminal = np.array([payoff is not None for payoff in payoffs])
        rewards = np.array([step_reward if payoff is None else payoff for payoff in payoffs])
        start = self.cells("S") / self.cells("S").sum()
        # Beside a safe exit, reaching the goal is not always the right thing to try.
        success = None if self.cells("$").any() else self.cells("G")
        outcomes = tabulated(successors, chances, terminal)
        return FiniteMDP(*outcomes, rewards, terminal, success, start, self.positions.astype(float))

    def colours(self) -> Array:
        """One pixel for each square, walls included."""
        return np.array(
            [[_TILES.get(sign, _FLOOR).colour for sign in row] for row in self._signs], dtype=np.uint8
        )


def slipping(landings: Array, slips: Array) -> tuple[Array, Array]:
    """Each move lands where it aims, or slips to where one at right angles does."""
    successors = np.stack([np.roll(landings, turn, axis=1) for turn in (0, 1, -1)], axis=2)
    chances = np.column_stack([1 - slips, slips / 2, slips / 2])
    return successors, chances[:, None].repeat(len(MOVES), axis=1)


def asked_for(own: str, map: MapText | None, start: Square | None, goal: Square | None, floor: str) -> Layout:
    """A user's map, or else the world's own, with the start and the goal where the user wants them."""
    signs = read_map(own, "".join(set(own))) if map is None else read_map(map, "SG~X")
    signs = with_ends(signs, start, goal, floor if map is None else ".", barred="#X")
    require_a_way(signs, barred="#X")
    return Layout(" ".join("".join(row) for row in signs))
