"""The Patchwork family: can an agent beat everybody it watched?

Random planes divide a robot's states into cells. Each demonstrator follows the expert in a few of them.
Elsewhere it mixes the expert's action with a habit of its own.
"""

from dataclasses import dataclass, replace

import numpy as np

from af_envs.arrays import Array
from af_envs.layouts.maps import checked_integer, checked_share
from af_envs.robots.policy import NoisyPolicy, Policy
from af_envs.simulator import Demonstrator, Simulator

_MOST_CELLS = 64


@dataclass(frozen=True)
class Patchwork:
    cells: int = 6  # there are as many demonstrators
    skilled: int = 3  # the cells in which each follows the expert
    kept: float = 0.3  # the share of the expert's action that is left in the other cells
    habit: float = 0.1  # what is added there, as a share of the action's limit
    seed: int = 0

    def __post_init__(self) -> None:
        checked_integer("skilled", self.skilled, 1, checked_integer("cells", self.cells, 2, _MOST_CELLS) - 1)
        checked_share("kept", self.kept)
        checked_share("habit", self.habit)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"patch-{number}" for number in range(self.cells))

    def demonstrators(self, robot: Simulator) -> dict[str, Demonstrator]:
        expert = robot.demonstrators().get("expert")
        if not (isinstance(expert, NoisyPolicy) and isinstance(expert.policy, Policy)):
            raise ValueError(f"A patchwork is cut from a robot's expert, and {robot} has none")
        rng = np.random.default_rng(self.seed)
        planes = rng.standard_normal((self.cells, len(expert.policy.mean)))
        planes /= np.sqrt(np.square(planes).sum(axis=1, keepdims=True))
        # Habits of one size, so that one draw is about as hard as another.
        habits = self.habit * expert.limit * rng.choice([-1.0, 1.0], (self.cells, len(expert.limit)))
        skills = (np.arange(self.cells) - np.arange(self.cells)[:, None]) % self.cells < self.skilled
        return {
            name: replace(
                expert, policy=_Patchy(expert.policy, planes, skill, self.kept, habit, expert.limit)
            )
            for name, skill, habit in zip(self.names, skills, habits, strict=True)
        }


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
