"""Finite worlds drawn from above, and the gridworlds among them, whose actions are the four moves."""

from typing import Any

import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.grids.layout import MOVES, Layout
from af_envs.simulator import FloorPlan, HasController, Mapped
from af_envs.tabular.env import TabularEnv
from af_envs.tabular.mdp import FiniteMDP


class TiledEnv(TabularEnv, Mapped):
    def __init__(self, layout: Layout, mdp: FiniteMDP, **options: Any) -> None:
        super().__init__(mdp, **options)
        self.layout = layout
        require_room_in_frames(self, max(layout.height, layout.width))
        self._backgrounds: dict[int, Array] = {}

    def floor_plan(self) -> FloorPlan:
        return FloorPlan(
            self.layout.colours(), (-0.5, self.layout.width - 0.5, -0.5, self.layout.height - 0.5)
        )

    def _draw(self, size: int) -> Array:
        height, width = self.layout.height, self.layout.width
        cell = size // max(height, width)
        top, left = (size - cell * height) // 2, (size - cell * width) // 2
        if size not in self._backgrounds:
            background = self._backgrounds[size] = np.full((size, size, 3), palette.WALL, dtype=np.uint8)
            squares = self.layout.colours().repeat(cell, axis=0).repeat(cell, axis=1)
            background[top : top + cell * height, left : left + cell * width] = squares
        frame = self._backgrounds[size].copy()
        x, y = self.mdp.positions[self._index, :2].astype(int)
        row, column, inset = top + (height - 1 - y) * cell, left + x * cell, cell // 6
        frame[row + inset : row + cell - inset, column + inset : column + cell - inset] = palette.AGENT
        return frame


def require_room_in_frames(world: TabularEnv, side: int) -> None:
    if world.pixels and (world.observation_space.shape or ())[0] < side:
        raise ValueError(f"A map of {side} squares a side needs an image_size of {side} or more")


class GridEnv(TiledEnv, HasController):
    def controller(self, displacement: Array) -> int:
        return int((MOVES @ displacement).argmax())
