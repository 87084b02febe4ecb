"""Scripted drivers that differ in where they go, how fast, how steadily and how they steer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from af_envs.arrays import Array
from af_envs.mazes.geometry import blocked, inside
from af_envs.mazes.layout import Layout


@dataclass(frozen=True)
class Style:
    speed: float
    noise: float
    max_steps: int
    destination: Literal["start", "goal"] | None = None  # None: one random place after another
    veer: float = 0.0  # radians to the left of the heading
    clearance: float = 0.5


STYLES = {
    "seeker": Style(speed=0.8, noise=0.3, max_steps=15, destination="goal"),
    "homer": Style(speed=0.7, noise=0.3, max_steps=15, destination="start"),
    "tourist": Style(speed=0.8, noise=0.4, max_steps=40),
    "sprinter": Style(speed=1.0, noise=0.15, max_steps=20, clearance=0.3),
    "dawdler": Style(speed=0.35, noise=0.15, max_steps=50, clearance=0.9),
    "veerer": Style(speed=0.7, noise=0.2, max_steps=30, veer=0.9),
    "stumbler": Style(speed=0.0, noise=0.7, max_steps=40),
}


class Driver:
    def __init__(
        self,
        style: Style,
        layout: Layout,
        state_at: Callable[[Array], Array],
        position_of: Callable[[Array], Array],
        patience: int,
    ) -> None:
        self.max_steps = patience * style.max_steps
        self._style = style
        self._layout = layout
        self._state_at = state_at
        self._position_of = position_of

    def begin(self, rng: np.random.Generator) -> Array:
        self._pick_route(rng)
        return self._state_at(self._layout.free_place(rng))

    def act(self, state: Array, rng: np.random.Generator) -> Array:
        style, lawn, position = self._style, self._layout.lawn, self._position_of(state)
        if style.destination is None and np.linalg.norm(self._destinations[0] - position) < 1:
            self._pick_route(rng)
        heading = self._route.heading(position)
        cos, sin = np.cos(style.veer), np.sin(style.veer)
        wanted = np.array([[cos, -sin], [sin, cos]]) @ heading
        wanted *= style.speed / max(np.abs(wanted).max(), 1e-9)
        action = np.clip(wanted + style.noise * rng.standard_normal(2), -1, 1)
        while blocked(lawn, position, position + action) and not inside(lawn, position):
            action = rng.uniform(-1, 1, 2)
        return action.astype(np.float32)

    def _pick_route(self, rng: np.random.Generator) -> None:
        layout, fixed = self._layout, self._style.destination
        if fixed is None:
            self._destinations = layout.free_place(rng)[None]
        else:
            self._destinations = layout.goals if fixed == "goal" else layout.starts
        self._route = layout.way_to(self._destinations, self._style.clearance)
