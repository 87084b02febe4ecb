"""A task as the harness sees it: the dataset, its ground truth and a simulator to try edges in."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import gymnasium as gym
import numpy as np

from af_bench.actions import checked_action
from af_datasets.generation import ensure_stored
from af_datasets.minari_files import read_arrays
from af_datasets.tasks import find_task
from af_datasets.types import Action, Array
from af_envs.simulator import Solvable, simulator_of

# Where dynamics are random, an edge counts as realised if two tries in three succeed.
REQUIRED_RATE = 2 / 3
TRIES = 100


@dataclass(frozen=True)
class Attempt:
    state: Array
    action: Action
    target_row: int


class Arena:
    def __init__(self, dataset_id: str) -> None:
        self.task = find_task(dataset_id)
        slot = ensure_stored(self.task)
        self.manifest = slot.checked_manifest()
        self.truth = slot.ground_truth(self.manifest)
        self.data = read_arrays(slot.folder, self.task.frame_stack)
        self.env: gym.Env[Array, Any] = self.task.make_env()
        self.simulator = simulator_of(self.env)
        self.positions = self.simulator.positions(self.truth.states)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.env.close()

    @cached_property
    def representative(self) -> Array:
        """For each row, the first one at the same position. Edges are counted between distinct states."""
        _, first, inverse = np.unique(self.positions, axis=0, return_index=True, return_inverse=True)
        return first[inverse]

    @cached_property
    def could_be_own_action(self) -> Array:
        """For each transition, whether its action is in the agent's space: a privileged one is not."""
        space = self.env.action_space
        if isinstance(space, gym.spaces.Discrete):
            return self.truth.actions < space.start + space.n
        return np.ones(len(self.data), dtype=bool)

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
        tries = TRIES if self.simulator.is_random else 1
        return sum(self.try_once(attempt) for _ in range(tries)) >= REQUIRED_RATE * tries

    def is_reachable(self, source_row: int, target_row: int) -> bool:
        """Whether the right action realises the edge."""
        assert isinstance(self.simulator, Solvable)
        states = self.truth.states
        chance = self.simulator.reach_probability(states[source_row], states[target_row], self.task.tolerance)
        return chance >= REQUIRED_RATE
