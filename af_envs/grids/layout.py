"""Gridworlds written as text: their cells, their dynamics and their picture."""

from typing import NamedTuple

import numpy as np

from af_envs import palette
from af_envs.simulator import Array
from af_envs.tabular.mdp import FiniteMDP

MOVES = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])  # up, right, down, left


class Tile(NamedTuple):
    colour: tuple[int, int, int]
    payoff: float | None = None  # entering a tile that has one ends the episode


_FLOOR = Tile(palette.FLOOR)
_TILES = {
    "#": Tile(palette.WALL),
    "~": Tile(palette.ICE),
    "G": Tile(palette.GOAL, 1.0),
    "X": Tile(palette.PIT, -1.0),
}


class Layout:
    """`#` is a wall, `~` ice, `G` the goal, `X` a pit and `S` the start. Any other sign is floor.

    Cells are numbered in reading order. Positions are (x, y), from the bottom left corner.
    """

    def __init__(self, text: str, tiles: dict[str, Tile] | None = None) -> None:
        self._signs = np.array([list(row) for row in text.split()])
        self._tiles = _TILES | (tiles or {})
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

    def mdp(self, step_reward: float, slip: float = 0.0) -> FiniteMDP:
        """On ice, a move turns left or right with probability `slip`, half of it each way."""
        count = len(self.signs)
        intended = np.eye(count)[self.neighbours]
        sideways = (np.roll(intended, 1, axis=1) + np.roll(intended, -1, axis=1)) / 2
        chance = np.where(self.cells("~"), slip, 0.0)[:, None, None]
        kernel = (1 - chance) * intended + chance * sideways

        payoffs = [self._tiles.get(sign, _FLOOR).payoff for sign in self.signs]
        terminal = np.array([payoff is not None for payoff in payoffs])
        kernel[terminal] = np.eye(count)[terminal, None, :]
        rewards = np.tile([step_reward if payoff is None else payoff for payoff in payoffs], (count, 1))
        rewards[terminal] = 0.0
        start = self.cells("S") / self.cells("S").sum()
        return FiniteMDP(kernel, rewards, terminal, self.cells("G"), start, self.positions.astype(float))

    def colours(self) -> Array:
        """One pixel for each square, walls included."""
        return np.array(
            [[self._tiles.get(sign, _FLOOR).colour for sign in row] for row in self._signs], dtype=np.uint8
        )
