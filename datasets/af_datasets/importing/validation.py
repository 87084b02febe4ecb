"""Checks all episodes against each other and against the environment, and gives them one form."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.frames import Frames, picked
from af_datasets.importing.logs import Log, Run
from af_datasets.storage.episodes import NO_SEED, Episode, Withheld
from af_datasets.storage.minari_files import are_frames
from af_datasets.types import Array

# Text rounds numbers, and a value on a bound may land just past it.
_SLACK = 1e-4


class Form:
    """The shapes and types that the dataset will have: the environment's, or else those of its files."""

    def __init__(
        self, logs: list[Log], observation_space: gym.Space[Any] | None, action_space: gym.Space[Any] | None
    ) -> None:
        runs = [run for log in logs for run in log.runs]
        self._first_log, self._action_space, self._has_env = (
            logs[0],
            action_space,
            observation_space is not None,
        )
        self.has_rewards = runs[0].rewards is not None
        self.observation_space = _space_of(runs) if observation_space is None else observation_space
        self.are_categories = not isinstance(self.observation_space, gym.spaces.Box)
        taken = [run.actions for run in runs if run.actions is not None]
        self._action_shape: Any = (
            action_space.shape if action_space else taken[0].shape[1:] if taken else (0,)
        )
        self._action_type: Any = (
            action_space.dtype if action_space else np.result_type(np.int8, *{a.dtype for a in taken})
        )

    def pairs(self, log: Log, ids: dict[str | None, int]) -> Iterator[tuple[Episode, Withheld]]:
        for run in log.runs:
            steps = len(run)
            observations = self._observations(run)
            if run.final_missing:  # Minari needs a row there
                observations = picked(observations, np.arange(steps + 1).clip(max=steps - 1))
            episode = Episode(
                ids[run.demonstrator], observations, self._rewards(run), run.terminated, run.final_missing
            )
            yield episode, Withheld(NO_SEED, np.empty((steps + 1, 0)), *self._actions(run))

    def _observations(self, run: Run) -> Any:
        space, observations = self.observation_space, run.observations
        flat = observations.ndim <= 2 and np.prod(observations.shape[1:]) == np.prod(space.shape or ())
        if observations.shape[1:] != space.shape and not flat:
            wanted = (
                f"the environment's {space}"
                if self._has_env
                else f"those of {self._first_log.path}, {space.shape}"
            )
            raise run.source.fault(
                f"observations of shape {observations.shape[1:]} do not fit {wanted}.", run.rows[0]
            )
        if isinstance(observations, Frames) and space.dtype == np.uint8:
            return observations
        return _within(run, "observation", observations.reshape(len(observations), *space.shape or ()), space)

    def _rewards(self, run: Run) -> Array:
        if (run.rewards is not None) != self.has_rewards:
            raise run.source.fault("some episodes have rewards and others none. Give them to all or to none.")
        if run.rewards is None:
            return np.zeros(len(run))
        return _within(run, "reward", run.rewards, None)

    def _actions(self, run: Run) -> tuple[Array, Array]:
        steps, shape = len(run), self._action_shape
        actions = np.zeros((steps, *shape), self._action_type)
        if run.actions is None:
            return actions, np.zeros(steps, dtype=bool)
        if run.actions.size != actions.size:
            raise run.source.fault(
                f"actions of shape {run.actions.shape[1:]} do not fit {self._action_space or shape}.",
                run.rows[0],
            )
        known = np.asarray(~np.isnan(run.actions.reshape(steps, -1)).all(axis=1))
        given = run.actions.reshape(actions.shape)[known]
        actions[known] = _within(
            replace(run, rows=run.rows[:steps][known]), "action", given, self._action_space
        )
        return actions, known


def _space_of(runs: list[Run]) -> gym.Space[Any]:
    first = runs[0].observations
    if all(are_frames(run.observations) for run in runs):
        return gym.spaces.Box(0, 255, first.shape[1:], np.uint8)
    dtype = np.result_type(np.float32, *{run.observations.dtype for run in runs})
    return gym.spaces.Box(-np.inf, np.inf, first.shape[1:] or (1,), dtype.type)


def _within(run: Run, what: str, values: Array, space: gym.Space[Any] | None) -> Array:
    """The values in the space's type, or an error that names the first row which is not in it."""

    def refuse(wrong: Array, reason: str) -> None:
        if wrong.any():
            row = int(wrong.reshape(len(values), -1).any(axis=1).argmax())
            shown = np.array2string(values[row], threshold=8, precision=6)
            raise run.source.fault(f"the {what} {shown} {reason.format(space=space)}.", run.rows[row])

    refuse(~np.isfinite(values), "is missing, NaN or infinite")
    if space is None:
        return values
    assert space.dtype is not None
    low, high = _bounds(space)
    refuse((values < low - _SLACK) | (values > high + _SLACK), "lies outside the environment's {space}")
    if space.dtype.kind != "f":
        refuse(values != np.round(values), "is not made of whole numbers, as {space} is")
    refuse(
        np.abs(values) > np.finfo(space.dtype if space.dtype.kind == "f" else np.float64).max,
        "is too large for {space.dtype}",
    )
    return values.astype(space.dtype).clip(low, high).astype(space.dtype)


def _bounds(space: gym.Space[Any]) -> tuple[Any, Any]:
    if isinstance(space, gym.spaces.Box):
        return space.low, space.high
    if isinstance(space, gym.spaces.Discrete):
        return space.start, space.start + space.n - 1
    if isinstance(space, gym.spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    return 0, 1
