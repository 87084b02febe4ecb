"""Gridworlds written as text: their cells, their dynamics and their picture."""

from typing import NamedTuple

import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.tabular.mdp import FiniteMDP

MOVES = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])  # up, right, down, left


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

    def moves(self, slip: float = 0.0) -> Array:
        """The kernel of the four moves. On ice, one turns sideways with probability `slip`."""
        intended = np.eye(len(self.signs))[self.neighbours]
        sideways = (np.roll(intended, 1, axis=1) + np.roll(intended, -1, axis=1)) / 2
        chance = np.where(self.cells("~"), slip, 0.0)[:, None, None]
        return (1 - chance) * intended + chance * sideways

    def mdp(self, kernel: Array, step_reward: float) -> FiniteMDP:
        count = len(self.signs)
        payoffs = [_TILES.get(sign, _FLOOR).payoff for sign in self.signs]
        terminal = np.array([payoff is not None for payoff in payoffs])
        kernel = np.where(terminal[:, None, None], np.eye(count)[:, None, :], kernel)
        rewards = np.tile([step_reward if payoff is None else payoff for payoff in payoffs], (count, 1))
        rewards[terminal] = 0.0
        start = self.cells("S") / self.cells("S").sum()
        # Beside a safe exit, reaching the goal is not always the right thing to try.
        success = None if self.cells("$").any() else self.cells("G")
        return FiniteMDP(kernel, rewards, terminal, success, start, self.positions.astype(float))

    def colours(self) -> Array:
        """One pixel for each square, walls included."""
        return np.array(
            [[_TILES.get(sign, _FLOOR).colour for sign in row] for row in self._signs], dtype=np.uint8
        )
