"""Each world's observations, rewards and endings, for all copies at once.

They restate the single worlds' arithmetic in the same order, so that the results are the same to the bit.
To add a world, write its `Rules` and give it a row in `RULES`.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from af_envs.arrays import Array
from af_envs.mazes.env import PointMaze, PointMazeThin
from af_envs.mazes.model import SUBSTEPS
from af_envs.mazes.momentum import DELAY, MomentumMaze
from af_envs.physics import MujocoWorld, mujoco
from af_envs.robots.locomotion import HalfCheetah, Hopper, Walker2d
from af_envs.robots.manipulation import _GOAL_RADIUS, _TOUCHING, Pusher, Reacher
from af_envs.rover.env import Rover
from af_envs.rover.model import SUBSTEPS as ROVER_SUBSTEPS
from af_envs.tabletop.env import Tabletop
from af_envs.tabletop.model import SUBSTEPS as TABLETOP_SUBSTEPS


class Outcomes(NamedTuple):
    rewards: Array
    terminated: Array
    info: dict[str, Array]


class Rules(ABC):
    substeps: int
    stage = mujoco.mjtStage.mjSTAGE_NONE  # what MuJoCo must compute of a new state before it is observed

    def __init__(self, world: Any, batch: Any) -> None:
        self.world = world
        # Live views, with a row for each copy.
        self.qpos, self.qvel, self.ctrl, self.userdata = map(batch.bind, ("qpos", "qvel", "ctrl", "userdata"))

    def act(self, actions: Array) -> None:
        """Before a step. The actions are checked, clipped and rewired."""
        self.ctrl[:] = actions

    @abstractmethod
    def outcomes(self) -> Outcomes:
        """After a step."""

    @abstractmethod
    def observations(self) -> Array: ...


class _PointMaze(Rules):
    substeps = SUBSTEPS

    def outcomes(self) -> Outcomes:
        arrived = self.world.layout.on_goal(self.qpos)
        return Outcomes(np.where(arrived, 1.0, -0.01), arrived, {"is_success": arrived})

    def observations(self) -> Array:
        return self.qpos


class _MomentumMaze(Rules):
    substeps = SUBSTEPS

    def outcomes(self) -> Outcomes:
        clocks = self.userdata[:, 0]
        clocks[:] = np.minimum(clocks + (self.world.layout.on_goal(self.qpos) | (clocks != 0)), DELAY + 1)
        paid = clocks > DELAY
        return Outcomes(paid.astype(np.float64), paid, {"is_success": paid})

    def observations(self) -> Array:
        return np.concatenate([self.qpos, self.qvel, self.userdata], axis=1)


class _Rover(Rules):
    substeps = ROVER_SUBSTEPS

    def act(self, actions: Array) -> None:
        self._before = self.qpos.copy()
        super().act(self.world.controls(self.qpos, actions))

    def outcomes(self) -> Outcomes:
        arrived = self.world.arrived(self.qpos)
        return Outcomes(self.world.rewards(self._before, self.qpos), arrived, {"is_success": arrived})

    def observations(self) -> Array:
        return self.world.observations(self.qpos, self.qvel)


class _Tabletop(Rules):
    """Its rules are a small part of a step's cost, so the single world's own are applied to each copy."""

    substeps = TABLETOP_SUBSTEPS

    def act(self, actions: Array) -> None:
        super().act(np.array(list(map(self.world.controls, self.qpos, actions))))

    def outcomes(self) -> Outcomes:
        rewards, done = map(np.array, zip(*map(self.world.settle, self.qpos, self.userdata), strict=True))
        return Outcomes(rewards, done, {"is_success": done})

    def observations(self) -> Array:
        return np.array(list(map(self.world.observation, self.qpos, self.qvel, self.userdata)))


class _Robot(Rules):
    def __init__(self, world: Any, batch: Any) -> None:
        super().__init__(world, batch)
        self.substeps, self._dt = world._inner.frame_skip, world._inner.dt
        self._never = np.zeros(batch.nsim, dtype=bool)


class _HalfCheetah(_Robot):
    def act(self, actions: Array) -> None:
        super().act(actions)
        self._before = self.qpos[:, 0].copy()

    def outcomes(self) -> Outcomes:
        velocities = (self.qpos[:, 0] - self._before) / self._dt
        return Outcomes(velocities, self._never, {"x_velocity": velocities})

    def observations(self) -> Array:
        return np.concatenate([self.qpos[:, 1:], self.qvel], axis=1)


class _Walker2d(_HalfCheetah):
    def outcomes(self) -> Outcomes:
        velocities, _, info = super().outcomes()
        healthy = self._healthy(height=self.qpos[:, 1], angle=self.qpos[:, 2])
        return Outcomes(velocities + healthy, ~healthy, info)

    def _healthy(self, height: Array, angle: Array) -> Array:
        return (height > 0.8) & (height < 2) & (np.abs(angle) < 1)

    def observations(self) -> Array:
        return np.concatenate([self.qpos[:, 1:], self.qvel.clip(-10, 10)], axis=1)


class _Hopper(_Walker2d):
    def _healthy(self, height: Array, angle: Array) -> Array:
        rest = np.concatenate([self.qpos[:, 2:], self.qvel], axis=1)
        return (height > 0.7) & (np.abs(angle) < 0.2) & (np.abs(rest) < 100).all(axis=1)


class _Arm(_Robot):
    stage = mujoco.mjtStage.mjSTAGE_POS  # or body positions lag a substep behind
    bodies: tuple[str, ...]

    def __init__(self, world: Any, batch: Any) -> None:
        super().__init__(world, batch)
        self._places = [batch.body(name).xpos for name in self.bodies]


class _Reacher(_Arm):
    bodies = ("fingertip", "target")

    def outcomes(self) -> Outcomes:
        fingertip, target = self._places
        apart = _lengths((fingertip - target)[:, :2])
        info = {"distance": apart, "is_success": apart <= _TOUCHING}
        return Outcomes(-_lengths(fingertip - target), self._never, info)

    def observations(self) -> Array:
        (fingertip, target), angles = self._places, self.qpos[:, :2]
        return np.concatenate(
            [np.cos(angles), np.sin(angles), self.qpos[:, 2:], self.qvel[:, :2], (fingertip - target)[:, :2]],
            axis=1,
        )


class _Pusher(_Arm):
    bodies = ("tips_arm", "object", "goal")

    def outcomes(self) -> Outcomes:
        hand, thing, goal = self._places
        apart = _lengths((thing - goal)[:, :2])
        info = {"distance": apart, "is_success": apart <= _GOAL_RADIUS}
        return Outcomes(-_lengths(thing - goal) - 0.5 * _lengths(thing - hand), self._never, info)

    def observations(self) -> Array:
        return np.concatenate([self.qpos[:, :7], self.qvel[:, :7], *self._places], axis=1)


def _lengths(offsets: Array) -> Array:
    return np.sqrt(np.square(offsets).sum(axis=1))


# By exact class, since a subclass may change the rules. DecoyMaze spends its time on its decoys' drivers,
# in Python, and would gain next to nothing.
RULES: dict[type[MujocoWorld], type[Rules]] = {
    PointMaze: _PointMaze,
    PointMazeThin: _PointMaze,
    MomentumMaze: _MomentumMaze,
    Rover: _Rover,
    HalfCheetah: _HalfCheetah,
    Walker2d: _Walker2d,
    Hopper: _Hopper,
    Reacher: _Reacher,
    Pusher: _Pusher,
    Tabletop: _Tabletop,
}
