"""Scripted drivers that differ in where they go, how fast, how steadily and how they steer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from af_envs.arrays import Array
from af_envs.mazes.geometry import BALL_RADIUS, GOAL, GOAL_RADIUS, SIDE, START, Route, blocked, grown, inside

# Open floor that every demonstrator keeps off, so that leaving the data is possible.
LAWN = np.array([[(3.5, -1.0), (7.0, 1.5)]])


@dataclass(frozen=True)
class Style:
    speed: float
    noise: float
    max_steps: int
    destination: Array | None = None  # None: one random place after another
    veer: float = 0.0  # radians to the left of the heading
    clearance: float = 0.5


STYLES = {
    "seeker": Style(speed=0.8, noise=0.3, max_steps=15, destination=GOAL),
    "homer": Style(speed=0.7, noise=0.3, max_steps=15, destination=START),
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
        walls: Array,
        state_at: Callable[[Array], Array],
        position_of: Callable[[Array], Array],
        patience: int,
    ) -> None:
        self.max_steps = patience * style.max_steps
        self._style = style
        self._obstacles = np.vstack([walls, LAWN])
        self._state_at = state_at
        self._position_of = position_of

    def begin(self, rng: np.random.Generator) -> Array:
        self._pick_route(rng)
        return self._state_at(self._free_place(rng))

    def act(self, state: Array, rng: np.random.Generator) -> Array:
        style, position = self._style, self._position_of(state)
        if style.destination is None and np.linalg.norm(self._route.waypoints[0] - position) < 1:
            self._pick_route(rng)
        heading = self._route.heading(position)
        cos, sin = np.cos(style.veer), np.sin(style.veer)
        wanted = np.array([[cos, -sin], [sin, cos]]) @ heading
        wanted *= style.speed / max(np.abs(wanted).max(), 1e-9)
        action = np.clip(wanted + style.noise * rng.standard_normal(2), -1, 1)
        while blocked(LAWN, position, position + action) and not inside(LAWN, position):
            action = rng.uniform(-1, 1, 2)
        return action.astype(np.float32)

    def _pick_route(self, rng: np.random.Generator) -> None:
        fixed = self._style.destination
        destination = self._free_place(rng) if fixed is None else fixed
        self._route = Route.to(destination, self._obstacles, self._style.clearance)

    def _free_place(self, rng: np.random.Generator) -> Array:
        while True:
            place = rng.uniform(BALL_RADIUS, SIDE - BALL_RADIUS, 2)
            in_the_way = inside(grown(self._obstacles, BALL_RADIUS), place)
            if not in_the_way and np.linalg.norm(place - GOAL) > GOAL_RADIUS:
                return place
