"""A dataset as the harness sees it: its ground truth, its environment, and a simulator to try edges in."""

import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import gymnasium as gym
import numpy as np

from af_bench.errors import BenchError
from af_bench.evaluation.actions import checked_action
from af_datasets.environments.restoring import Restorable, restorable
from af_datasets.frames import Frames
from af_datasets.loading.obtaining import Stored
from af_datasets.recording.calibration import coordinates
from af_datasets.storage.ground_truth import GroundTruth
from af_datasets.types import Action, ActionFreeData, Array, read_only
from af_envs.simulator import KnownReachability, Simulator, simulator_of

# Where dynamics are random, an edge counts as realised if two tries in three succeed.
REQUIRED_RATE = 2 / 3
TRIES = 100


@dataclass(frozen=True)
class Attempt:
    state: Array
    action: Action
    target_row: int


class Testbed:
    """Any dataset. One that a user made may have no restorable simulator, or no environment at all."""

    def __init__(self, stored: Stored) -> None:
        self.stored, self.manifest, self.dataset_id = stored, stored.manifest, stored.manifest.dataset_id
        self.criteria, self.optional_env = stored.criteria(), stored.make_env()
        self._scales = None if stored.task else stored.header().scales
        self._unit = np.array(self._scales.unit) if self._scales else None
        self.has_positions = bool(self.optional_env and self._scales and not self._scales.restorable)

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
    def data(self) -> ActionFreeData:
        return self.stored.arrays()

    @cached_property
    def truth(self) -> GroundTruth:
        return self.stored.ground_truth()

    @cached_property
    def could_be_own_action(self) -> Array:
        """Whether each transition's action is known and in the agent's space. A privileged one is not."""
        if not self.stored.has_ground_truth:
            return np.zeros(len(self.data), dtype=bool)
        space = self.optional_env and self.optional_env.action_space
        if isinstance(space, gym.spaces.Discrete):
            return self.truth.known & (self.truth.actions < space.start + space.n)
        return self.truth.known

    def data_copy(self, hide_rewards: bool = False, hide_ids: bool = False) -> ActionFreeData:
        """For an agent. NumPy's read-only flag does not stop torch from writing to an array."""
        parts = {field.name: getattr(self.data, field.name) for field in fields(self.data)}
        if hide_rewards:
            parts |= {"rewards": np.zeros_like(self.data.rewards), "has_rewards": False}
        if hide_ids:
            parts["demonstrator_ids"] = np.zeros_like(self.data.demonstrator_ids)
        parts |= {
            name: read_only(part.copy()) for name, part in parts.items() if isinstance(part, np.ndarray)
        }
        return ActionFreeData(**parts)

    def state(self, observation: Array) -> Array:
        """Where the environment is now. Without a simulator's state, the observation stands for it."""
        newest = np.asarray(observation)[None]
        if isinstance(self.data.newest_frames, Frames):
            newest = newest[..., -self.data.newest_frames.shape[-1] :]
        return coordinates(newest)[0]

    def positions_of(self, states: Array) -> Array:
        """The coordinates in which distances are measured."""
        return states if self._unit is None else states / self._unit

    @cached_property
    def positions(self) -> Array:
        """Of each row of the observations."""
        return self.positions_of(coordinates(self.data.newest_frames))


class SimulatedTestbed(Testbed):
    """Episodes whose simulator can be restored, so that every metric can be measured."""

    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        simulator = simulator_of(self.env) if stored.task else restorable(self.env)
        if simulator is None:
            raise BenchError(f"The environment of {self.dataset_id} has lost its get_state or set_state.")
        self.simulator: Simulator | Restorable = simulator
        self.has_positions = True
        self._is_random = self._scales.is_random if self._scales else simulator_of(self.env).is_random

    def __exit__(self, *exception: object) -> None:
        if "for_probes" in vars(self):
            self.for_probes.__exit__()
        super().__exit__()

    @cached_property
    def for_probes(self) -> "SimulatedTestbed":
        """With an environment of its own, since an agent may probe in the middle of an episode."""
        other = SimulatedTestbed(self.stored)
        other.truth, other.positions = self.truth, self.positions
        return other

    def with_states(self, states: Array) -> Self:
        """For trying edges between these states, in place of the dataset's."""
        other = copy.copy(self)
        other.truth, other.positions = replace(self.truth, states=states), self.positions_of(states)
        return other

    def state(self, observation: Array) -> Array:
        return self.simulator.get_state()

    def positions_of(self, states: Array) -> Array:
        return super().positions_of(self.simulator.positions(states))

    @cached_property
    def positions(self) -> Array:
        return self.positions_of(self.truth.states)

    @cached_property
    def representative(self) -> Array:
        """For each row, the first one at the same position. Edges are counted between distinct states."""
        _, first, inverse = np.unique(self.positions, axis=0, return_index=True, return_inverse=True)
        return first[inverse]

    def is_logged(self, edges: Array) -> Array:
        """For each pair of rows, whether a demonstrator stepped from the one's state to the other's."""
        same, rows = self.representative, self.data.rows
        return np.isin(
            same[edges[:, 0]] * len(same) + same[edges[:, 1]], same[rows] * len(same) + same[rows + 1]
        )

    @cached_property
    def longest_step(self) -> float:
        rows = self.data.rows
        return float(np.linalg.norm(self.positions[rows + 1] - self.positions[rows], axis=1).max())

    def is_near(self, positions: Array, rows: Array | int) -> Array:
        return np.linalg.norm(positions - self.positions[rows], axis=-1) <= self.criteria.tolerance

    def try_once(self, attempt: Attempt) -> bool:
        self.simulator.set_state(attempt.state)
        self.simulator.advance(checked_action(attempt.action, self.env.action_space))
        return bool(self.is_near(self.positions_of(self.simulator.get_state()), attempt.target_row))

    def realises(self, attempt: Attempt) -> bool:
        if not self._is_random:
            return self.try_once(attempt)
        action, landings = checked_action(attempt.action, self.env.action_space), []
        for _ in range(TRIES):
            self.simulator.set_state(attempt.state)
            self.simulator.advance(action)
            landings.append(self.simulator.get_state())
        near = self.is_near(self.positions_of(np.array(landings)), attempt.target_row)
        return bool(near.mean() >= REQUIRED_RATE)

    def is_reachable(self, source_row: int, target_row: int) -> bool:
        """Whether the right action realises the edge."""
        assert isinstance(self.simulator, KnownReachability)
        states = self.truth.states
        chance = self.simulator.reach_probability(
            states[source_row], states[target_row], self.criteria.tolerance
        )
        return chance >= REQUIRED_RATE


def open_testbed(dataset_id: str) -> Testbed:
    return open_copy(Stored.obtain(dataset_id).for_evaluation())


def open_copy(stored: Stored) -> Testbed:
    return SimulatedTestbed(stored) if stored.can_be_restored and stored.has_ground_truth else Testbed(stored)
