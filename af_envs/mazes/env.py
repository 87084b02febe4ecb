"""Can an agent tell a neighbouring state from a reachable one?

States on the two sides of a wall are close in the data and far apart in the maze. Step length alone
rules out a jump over the thick wall. It does not rule out one over the thin wall.
"""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from af_envs import palette
from af_envs.camera import Camera
from af_envs.gl import import_mujoco
from af_envs.mazes import geometry
from af_envs.mazes.demonstrators import STYLES, Driver
from af_envs.mazes.geometry import BALL_RADIUS, GOAL, GOAL_RADIUS, SIDE, START, START_SPREAD, Route
from af_envs.mazes.model import BORDER, SUBSTEPS, maze_xml
from af_envs.simulator import Array, Demonstrator, FloorPlan, Simulator

mujoco = import_mujoco()

_WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
_POSITION = slice(1, 3)  # the state vector opens with the time, then qpos
_REFERENCE_EPISODES = 1000


class PointMaze(Simulator):
    barrier = 1.6

    def __init__(self, pixels: bool = False, render_mode: str | None = None) -> None:
        super().__init__(gym.spaces.Box(0.0, SIDE, (2,), np.float32), pixels, render_mode)
        self.action_space = gym.spaces.Box(-1.0, 1.0, (2,), np.float32)
        self.walls = geometry.walls(self.barrier)
        self._model = mujoco.MjModel.from_xml_string(maze_xml(self.walls))
        self._data = mujoco.MjData(self._model)
        self._camera = Camera(self._model, "top")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.set_state(self._state_at(START + self.np_random.uniform(-START_SPREAD, START_SPREAD, 2)))
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        velocity = np.asarray(action, dtype=np.float64)
        if velocity.shape != (2,) or not np.isfinite(velocity).all():
            raise ValueError(f"The action must be two finite numbers, not {action!r}")
        reward, arrived = self._advance(velocity)
        return self.observe(), reward, arrived, False, {"is_success": arrived}

    def _advance(self, velocity: Array) -> tuple[float, bool]:
        self._data.ctrl[:] = np.clip(velocity, -1, 1)
        mujoco.mj_step(self._model, self._data, SUBSTEPS)
        arrived = bool(np.linalg.norm(self._data.qpos - GOAL) <= GOAL_RADIUS)
        return (1.0 if arrived else -0.01), arrived

    def close(self) -> None:
        self._camera.close()

    def _state_observation(self) -> Array:
        return self._data.qpos.astype(np.float32)

    def _draw(self, size: int) -> Array:
        # After a step, the poses that are drawn lag one substep behind qpos.
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        return self._camera.draw(self._data, size)

    @property
    def is_random(self) -> bool:
        return False

    def get_state(self) -> Array:
        state = np.empty(mujoco.mj_stateSize(self._model, _WHOLE_STATE))
        mujoco.mj_getState(self._model, self._data, state, _WHOLE_STATE)
        return state

    def set_state(self, state: Array) -> None:
        if np.shape(state) != (mujoco.mj_stateSize(self._model, _WHOLE_STATE),):
            raise ValueError(f"{state!r} is not a state of this environment: take one from get_state()")
        mujoco.mj_setState(self._model, self._data, np.array(state, dtype=np.float64), _WHOLE_STATE)

    def _state_at(self, position: Array) -> Array:
        state = np.zeros_like(self.get_state())
        state[_POSITION] = position
        return state

    def positions(self, states: Array) -> Array:
        return states[..., _POSITION]

    def controller(self, displacement: Array) -> Array:
        return np.clip(displacement, -1, 1).astype(np.float32)

    def reach_probability(self, state: Array, target: Array, tolerance: float) -> float:
        displacement = self.positions(target) - self.positions(state)
        if np.abs(displacement).max() > 1 + tolerance:
            return 0.0
        current = self.get_state()
        self.set_state(state)
        self._advance(self.controller(displacement))
        miss = np.linalg.norm(self._data.qpos - self.positions(target))
        self.set_state(current)
        return float(miss <= tolerance)

    def demonstrators(self) -> dict[str, Demonstrator]:
        return {
            name: Driver(style, self.walls, self._state_at, self.positions) for name, style in STYLES.items()
        }

    def reference_returns(self, horizon: int) -> tuple[float, float]:
        rng = np.random.default_rng(0)
        route = Route.to(GOAL, self.walls, clearance=1.5 * BALL_RADIUS)

        def expert(position: Array) -> Array:
            heading = route.heading(position)
            return heading / max(1.0, np.abs(heading).max())

        return self._mean_return(lambda _: rng.uniform(-1, 1, 2), horizon), self._mean_return(expert, horizon)

    def _mean_return(self, policy: Callable[[Array], Array], horizon: int) -> float:
        total = 0.0
        for seed in range(_REFERENCE_EPISODES):
            self.reset(seed=seed)
            for _ in range(horizon):
                reward, arrived = self._advance(policy(self._data.qpos))
                total += reward
                if arrived:
                    break
        return total / _REFERENCE_EPISODES

    def floor_plan(self) -> FloorPlan:
        ticks = np.linspace(-BORDER, SIDE + BORDER, 512)
        points = np.stack(np.meshgrid(ticks, ticks[::-1]), axis=-1)
        image = np.full((*points.shape[:2], 3), palette.FLOOR, dtype=np.uint8)
        image[np.linalg.norm(points - GOAL, axis=-1) <= GOAL_RADIUS] = palette.GOAL
        image[geometry.inside(self.walls, points) | ((points < 0) | (points > SIDE)).any(axis=-1)] = (
            palette.WALL
        )
        return FloorPlan(image, (-BORDER, SIDE + BORDER, -BORDER, SIDE + BORDER))


class PointMazeThin(PointMaze):
    barrier = 0.5
