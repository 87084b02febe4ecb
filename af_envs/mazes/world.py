"""What all mazes share: the ball, its start and goal, its demonstrators and its expert."""

from typing import Any

import gymnasium as gym
import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.mazes import geometry
from af_envs.mazes.demonstrators import STYLES, Driver
from af_envs.mazes.geometry import BALL_RADIUS, GOAL, GOAL_RADIUS, SIDE, START, START_SPREAD, Route
from af_envs.mazes.model import BORDER, SUBSTEPS, maze_xml
from af_envs.physics import MujocoWorld, mujoco
from af_envs.simulator import Demonstrator, FloorPlan, Mapped


class Maze(MujocoWorld, Mapped):
    barrier = 1.6
    reference_episodes = 1000
    patience = 1  # a factor on the length of demonstrations

    def __init__(self, state_space: gym.spaces.Box, gain: float, **options: Any) -> None:
        self.walls = geometry.walls(self.barrier)
        model = mujoco.MjModel.from_xml_string(maze_xml(self.walls, gain))
        super().__init__(model, mujoco.MjData(model), state_space, **options)

    def _restart(self) -> None:
        self.set_state(self._state_at(START + self.np_random.uniform(-START_SPREAD, START_SPREAD, 2)))

    def _roll(self, action: Any) -> bool:
        """Move the ball for one step, and say whether it is on the goal."""
        self.data.ctrl[:] = self._controls(action)
        mujoco.mj_step(self.model, self.data, SUBSTEPS)
        return bool(np.linalg.norm(self.data.qpos - GOAL) <= GOAL_RADIUS)

    def _state_at(self, place: Array) -> Array:
        state = np.zeros(self._state_size)
        state[self._qpos] = place
        return state

    def _place(self, states: Array) -> Array:
        return states[..., self._qpos]

    def demonstrators(self) -> dict[str, Demonstrator]:
        return {
            name: Driver(style, self.walls, self._state_at, self._place, self.patience)
            for name, style in STYLES.items()
        }

    def reference_returns(self, horizon: int) -> tuple[float, float]:
        route = Route.to(GOAL, self.walls, clearance=1.5 * BALL_RADIUS)

        def expert() -> Array:
            heading = route.heading(self.data.qpos)
            return heading / max(1.0, np.abs(heading).max())

        return self._sampled_references(expert, horizon, self.reference_episodes)

    def floor_plan(self) -> FloorPlan:
        ticks = np.linspace(-BORDER, SIDE + BORDER, 512)
        points = np.stack(np.meshgrid(ticks, ticks[::-1]), axis=-1)
        image = np.full((*points.shape[:2], 3), palette.FLOOR, dtype=np.uint8)
        image[np.linalg.norm(points - GOAL, axis=-1) <= GOAL_RADIUS] = palette.GOAL
        outside = ((points < 0) | (points > SIDE)).any(axis=-1)
        image[geometry.inside(self.walls, points) | outside] = palette.WALL
        return FloorPlan(image, (-BORDER, SIDE + BORDER, -BORDER, SIDE + BORDER))
