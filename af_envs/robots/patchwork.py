"""The Patchwork family: can an agent beat everybody it watched?

A robot's states are divided into cells. Each demonstrator follows the expert in a few of them.
Elsewhere it mixes the expert's action with a habit of its own.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from af_envs.arrays import Array
from af_envs.layouts.maps import checked_integer, checked_share
from af_envs.robots.policy import Policy
from af_envs.simulator import Demonstrator, Simulator

if TYPE_CHECKING:
    from af_envs.robots.robot import Robot

_MOST_CELLS = 64
_GAIT_STEPS = 2000


@dataclass(frozen=True)
class Patchwork:
    cells: int = 6  # there are as many demonstrators
    skilled: int = 3  # the cells in which each follows the expert
    kept: float = 0.3  # the share of the expert's action that is left in the other cells
    habit: float = 0.1  # what is added there, as a share of the action's limit
    seed: int = 0
    # Whether the cells are phases of the expert's gait. Some draws of random planes hold a demonstrator who
    # is nearly as good as the expert, and others none who can run.
    phases: bool = False

    def __post_init__(self) -> None:
        checked_integer("skilled", self.skilled, 1, checked_integer("cells", self.cells, 2, _MOST_CELLS) - 1)
        checked_share("kept", self.kept)
        checked_share("habit", self.habit)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"patch-{number}" for number in range(self.cells))

    def demonstrators(self, robot: Simulator) -> dict[str, Demonstrator]:
        from af_envs.robots.robot import Robot  # here, so that the catalog loads no MuJoCo

        if not isinstance(robot, Robot):
            raise ValueError(f"A patchwork is cut from a robot's expert, and {robot} has none")
        expert, limit, rng = robot.policies()["expert"], robot._high, np.random.default_rng(self.seed)
        if self.phases:
            angles = 2 * np.pi * (rng.random() + np.arange(self.cells) / self.cells)
            planes = np.column_stack([np.cos(angles), np.sin(angles)]) @ _gait_axes(robot, expert)
        else:
            planes = rng.standard_normal((self.cells, len(expert.mean)))
            planes /= np.sqrt(np.square(planes).sum(axis=1, keepdims=True))
        # Habits of one size, so that one draw is about as hard as another.
        habits = self.habit * limit * rng.choice([-1.0, 1.0], (self.cells, len(limit)))
        skills = (np.arange(self.cells) - np.arange(self.cells)[:, None]) % self.cells < self.skilled
        return {
            name: robot.demonstrator(
                _Patchy(expert, planes, skill, self.kept, habit, limit), robot.demonstrator_noise
            )
            for name, skill, habit in zip(self.names, skills, habits, strict=True)
        }


def _gait_axes(robot: "Robot", expert: Policy) -> Array:
    """The two main axes of the expert's states, scaled to one spread. A stride goes once round them."""
    states = []

    def act() -> Array:
        states.append(observation := robot.state_observation())
        return robot.action_for(expert(observation))

    robot.mean_return(act, robot.horizon, _GAIT_STEPS // robot.horizon)
    variances, axes = np.linalg.eigh(np.cov((states - expert.mean) / expert.scale, rowvar=False))
    main = axes.T[-2:] / np.sqrt(variances[-2:, None])
    # A library may give an axis with either sign.
    return main * np.sign(np.take_along_axis(main, np.abs(main).argmax(axis=1, keepdims=True), axis=1))


@dataclass(frozen=True)
class _Patchy:
    expert: Policy
    planes: Array
    skill: Array  # by cell
    kept: float
    habit: Array
    limit: Array

    def __call__(self, observation: Array) -> Array:
        action = np.minimum(np.maximum(self.expert(observation), -self.limit), self.limit)
        cell = (self.planes @ ((observation - self.expert.mean) / self.expert.scale)).argmax()
        return action if self.skill[cell] else self.kept * action + self.habit
