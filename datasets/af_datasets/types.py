"""All that agents import of this package: action-free data, metered side information, and two helpers."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from af_datasets.frames import Frames

Array = NDArray[Any]
Action = Array | int
Observations = Array | Frames


class GroundingError(Exception):
    """An agent asked for side information that this run does not allow."""


class Batch(NamedTuple):
    observations: Array
    next_observations: Array
    rewards: Array
    terminations: Array
    demonstrator_ids: Array


@dataclass(frozen=True, eq=False)
class ActionFreeData:
    """Episodes laid end to end. One of T steps takes T+1 rows of `observations` and T of the rest.

    Transition `i` leads from `observations[rows[i]]` to `observations[rows[i] + 1]`, if it `has_next`.
    """

    observations: Observations
    rewards: Array
    terminations: Array
    truncations: Array
    demonstrator_ids: Array
    episode_bounds: Array  # episode `e` holds the transitions from bound `e` up to bound `e + 1`
    has_rewards: bool = True  # if not, `rewards` is all zeros
    # For each episode, whether its log has no final observation, so that the last row repeats the one before.
    final_missing: Array | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        bounds = self.episode_bounds
        if len(bounds) < 2 or bounds[0] != 0 or (np.diff(bounds) < 1).any():
            raise ValueError("episode_bounds must start at 0 and rise with every episode")
        per_step = (self.rewards, self.terminations, self.truncations, self.demonstrator_ids)
        if any(len(column) != bounds[-1] for column in per_step):
            raise ValueError(f"rewards, end flags and demonstrator ids must each have {bounds[-1]} entries")
        self._check_rows()

    def _check_rows(self) -> None:
        if len(self.observations) != len(self) + len(self.episode_bounds) - 1:
            raise ValueError("an episode of T steps must have T+1 observations")

    def __len__(self) -> int:
        return len(self.rewards)

    @cached_property
    def episode_ids(self) -> Array:
        """The episode of each transition."""
        lengths = np.diff(self.episode_bounds)
        return read_only(np.repeat(np.arange(len(lengths)), lengths))

    @cached_property
    def rows(self) -> Array:
        """The row of `observations` at which each transition starts."""
        return read_only(np.arange(len(self)) + self.episode_ids)

    @cached_property
    def first_rows(self) -> Array:
        """For each row of `observations`, the row at which its episode starts."""
        starts = self.rows[self.episode_bounds[:-1]]
        return read_only(np.repeat(starts, np.diff(starts, append=len(self.observations))))

    @cached_property
    def has_next(self) -> Array:
        """Whether each transition's next observation is real. Only an imported log's last steps lack one."""
        real = np.ones(len(self), dtype=bool)
        if self.final_missing is not None:
            real[self.episode_bounds[1:][self.final_missing] - 1] = False
        return read_only(real)

    @property
    def observed(self) -> "ActionFreeData":
        """The transitions that have a next observation, on the same rows of `observations`.

        The step before one that has none takes over its reward and its ending, so returns stay the same.
        """
        return self if self._observed is None else self._observed

    @cached_property
    def _observed(self) -> "ActionFreeData | None":
        kept = self.has_next
        if kept.all():
            return None
        takes_over = np.append(~kept[1:] & (np.diff(self.episode_ids) == 0), False)
        rewards, terminations, truncations = (
            read_only((column + takes_over * np.roll(column, -1))[kept])
            for column in (self.rewards, self.terminations, self.truncations)
        )
        bounds = np.unique(np.append(0, kept.cumsum())[self.episode_bounds])
        per_step = rewards, terminations, truncations, read_only(self.demonstrator_ids[kept])
        return _Observed(self.observations, *per_step, read_only(bounds), self.has_rewards, whole=self)

    @property
    def frame_stack(self) -> int:
        """How many frames of its episode an observation holds along its channels, oldest first."""
        return self.observations.stack if isinstance(self.observations, Frames) else 1

    @cached_property
    def newest_frames(self) -> Observations:
        """`observations`, without the earlier frames of each stack."""
        return self.observations.unstacked() if isinstance(self.observations, Frames) else self.observations

    def sample(self, size: int, rng: np.random.Generator) -> Batch:
        """The `observed` transitions, drawn uniformly with replacement."""
        data = self.observed
        drawn = rng.integers(len(data), size=size)
        now, then = data.observations[data.rows[drawn]], data.observations[data.rows[drawn] + 1]
        return Batch(now, then, data.rewards[drawn], data.terminations[drawn], data.demonstrator_ids[drawn])

    def window_starts(self, length: int) -> Array:
        """The transitions that begin a run of `length` steps within one episode."""
        longest = np.diff(self.episode_bounds).max()
        if not (isinstance(length, int | np.integer) and 1 <= length <= longest):
            raise ValueError(
                f"A window takes 1 to {longest} steps, as the longest episode has, not {length!r}."
            )
        if length not in self._window_starts:
            steps_left = self.episode_bounds[1:][self.episode_ids] - np.arange(len(self))
            self._window_starts[length] = read_only(np.flatnonzero(steps_left >= length))
        return self._window_starts[length]

    @cached_property
    def _window_starts(self) -> dict[int, Array]:
        return {}

    def windows(self, size: int, length: int, rng: np.random.Generator) -> Batch:
        """Runs of `length` `observed` steps, drawn uniformly. Each field has the axes (run, step, ...)."""
        data = self.observed
        starts = rng.choice(data.window_starts(length), size)[:, None]
        drawn, seen = starts + np.arange(length), data.observations[data.rows[starts] + np.arange(length + 1)]
        now, then = seen[:, :-1].copy(), seen[:, 1:]
        return Batch(now, then, data.rewards[drawn], data.terminations[drawn], data.demonstrator_ids[drawn])


@dataclass(frozen=True, eq=False)
class _Observed(ActionFreeData):
    """It keeps all rows, so that an agent and the harness mean the same by a row's number."""

    whole: ActionFreeData = field(kw_only=True)

    def _check_rows(self) -> None:
        self.whole._check_rows()

    @cached_property
    def rows(self) -> Array:
        return read_only(self.whole.rows[self.whole.has_next])

    @cached_property
    def first_rows(self) -> Array:
        return self.whole.first_rows


@dataclass(frozen=True, eq=False)
class Labels:
    """Transitions of the dataset whose true actions are revealed."""

    data: ActionFreeData
    transitions: Array
    actions: Array

    def __len__(self) -> int:
        return len(self.transitions)

    @property
    def observations(self) -> Array:
        return self.data.observations[self.data.rows[self.transitions]]

    @property
    def next_observations(self) -> Array:
        return self.data.observations[self.data.rows[self.transitions] + 1]


class LastActions(NamedTuple):
    """The actions of terminal steps that have no next observation, and so cannot be labels."""

    transitions: Array
    actions: Array


class Grounding:
    """What ties action-free data to real actions. Every use is counted and published with the result."""

    def __init__(
        self,
        action_space: gym.Space[Any] | None,
        labels: Labels,
        *,
        controller: Callable[[Array], Action] | None = None,
        prober: Callable[[int, int, Action], bool] | None = None,
        probe_budget: int = 0,
        last_actions: LastActions | None = None,
    ) -> None:
        self._action_space = action_space
        self._labels, self._last_actions = labels, last_actions
        self._controller = controller
        self._prober = prober
        self._probe_budget = probe_budget if prober else 0
        self._labels_used = self._last_actions_used = self._probes_used = 0
        self._controller_used = False

    @classmethod
    def absent(cls, data: ActionFreeData) -> "Grounding":
        """For data without an environment: no action space and no labels."""
        return cls(None, Labels(data, np.zeros(0, dtype=int), np.zeros(0)))

    @property
    def has_action_space(self) -> bool:
        return self._action_space is not None

    @property
    def action_space(self) -> gym.Space[Any]:
        if self._action_space is None:
            raise GroundingError("This agent needs an action space: import the dataset with --env.")
        return self._action_space

    @property
    def labels(self) -> Labels:
        """The labelled transitions. Reading this spends all of them."""
        self._labels_used = len(self._labels)
        return self._labels

    @property
    def last_actions(self) -> LastActions | None:
        """Offered only to an agent that gets every action. Reading this spends each one like a label."""
        self._last_actions_used = self._last_actions_offered
        return self._last_actions

    @property
    def _last_actions_offered(self) -> int:
        return len(self._last_actions.transitions) if self._last_actions else 0

    @property
    def has_controller(self) -> bool:
        return self._controller is not None

    def controller(self, displacement: Array) -> Action:
        """The action that the task's known controller takes for a wanted change of position."""
        if self._controller is None:
            raise GroundingError("This task offers no controller: use the labels instead.")
        self._controller_used = True
        return self._controller(np.asarray(displacement))

    @property
    def probes_left(self) -> int:
        return self._probe_budget - self._probes_used

    def probe(self, source_row: int, target_row: int, action: Action) -> bool:
        """Whether one try of `action` in the simulator leads from one row of `observations` to another."""
        if self._prober is None or self.probes_left <= 0:
            raise GroundingError(f"All {self._probe_budget} probes are spent: allow more with --probes.")
        self._probes_used += 1
        return self._prober(source_row, target_row, action)

    @property
    def labels_used(self) -> int:
        return self._labels_used + self._last_actions_used

    @property
    def labels_offered(self) -> int:
        """Asking this spends none."""
        return len(self._labels) + self._last_actions_offered

    @property
    def probes_used(self) -> int:
        return self._probes_used

    @property
    def controller_used(self) -> bool:
        return self._controller_used


def read_only(array: Array) -> Array:
    """Runs share their data, so an agent must not be able to change it for the next."""
    array.setflags(write=False)
    return array


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. After an error or a kill, the old stays."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
