"""A dataset as the harness sees it: its ground truth, its environment, and a simulator to try edges in."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import gymnasium as gym
import numpy as np

from af_bench.evaluation.actions import checked_action
from af_datasets.ground_truth import GroundTruth
from af_datasets.stored import Stored
from af_datasets.task import Task
from af_datasets.types import Action, Array
from af_envs.simulator import KnownReachability, simulator_of

# Where dynamics are random, an edge counts as realised if two tries in three succeed.
REQUIRED_RATE = 2 / 3
TRIES = 100


@dataclass(frozen=True)
class Attempt:
    state: Array
    action: Action
    target_row: int


class Testbed:
    """Any dataset. One that a user made has no restorable simulator, and perhaps no environment."""

    label_budget = 1000
    evaluation_episodes = 20
    label_seed = 0

    def __init__(self, stored: Stored) -> None:
        self.stored, self.manifest, self.dataset_id = stored, stored.manifest, stored.manifest.dataset_id
        self.data = stored.arrays()
        self.optional_env = stored.make_env()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.optional_env:
            self.optional_env.close()

    @property
    def env(self) -> gym.Env[Array, Any]:
        assert self.optional_env is not None
        return self.optional_env

    @cached_property
    def truth(self) -> GroundTruth:
        return self.stored.ground_truth()

    @cached_property
    def could_be_own_action(self) -> Array:
        """Whether each transition's action is known and in the agent's space. A privileged one is not."""
        space = self.env.action_space
        if isinstance(space, gym.spaces.Discrete):
            return self.truth.known & (self.truth.actions < space.start + space.n)
        return self.truth.known


class SimulatedTestbed(Testbed):
    """A catalog task's episodes, on which every metric can be measured."""

    def __init__(self, stored: Stored, task: Task) -> None:
        super().__init__(stored)
        self.task = task
        self.label_budget, self.evaluation_episodes = task.label_budget, task.evaluation_episodes
        self.label_seed = task.seed
        self.simulator = simulator_of(self.env)
        self.positions = self.simulator.positions(self.truth.states)

    @cached_property
    def representative(self) -> Array:
        """For each row, the first one at the same position. Edges are counted between distinct states."""
        _, first, inverse = np.unique(self.positions, axis=0, return_index=True, return_inverse=True)
        return first[inverse]

    @cached_property
    def longest_step(self) -> float:
        rows = self.data.rows
        return float(np.linalg.norm(self.positions[rows + 1] - self.positions[rows], axis=1).max())

    def is_near(self, positions: Array, rows: Array | int) -> Array:
        return np.linalg.norm(positions - self.positions[rows], axis=-1) <= self.task.tolerance

    def try_once(self, attempt: Attempt) -> bool:
        self.simulator.set_state(attempt.state)
        self.simulator.advance(checked_action(attempt.action, self.env.action_space))
        return bool(self.is_near(self.simulator.positions(self.simulator.get_state()), attempt.target_row))

    def realises(self, attempt: Attempt) -> bool:
        if not self.simulator.is_random:
            return self.try_once(attempt)
        action, landings = checked_action(attempt.action, self.env.action_space), []
        for _ in range(TRIES):
            self.simulator.set_state(attempt.state)
            self.simulator.advance(action)
            landings.append(self.simulator.get_state())
        near = self.is_near(self.simulator.positions(np.array(landings)), attempt.target_row)
        return bool(near.mean() >= REQUIRED_RATE)

    def is_reachable(self, source_row: int, target_row: int) -> bool:
        """Whether the right action realises the edge."""
        assert isinstance(self.simulator, KnownReachability)
        states = self.truth.states
        chance = self.simulator.reach_probability(states[source_row], states[target_row], self.task.tolerance)
        return chance >= REQUIRED_RATE


def open_testbed(dataset_id: str) -> Testbed:
    stored = Stored.obtain(dataset_id)
    return SimulatedTestbed(stored, stored.task) if stored.task else Testbed(stored)
