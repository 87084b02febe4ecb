"""Other bodies of a robot, which move as its demonstrators do and are only drawn."""

import copy
from typing import Any

import numpy as np

from af_envs.arrays import Array
from af_envs.robots.policy import NoisyPolicy, Policy


class Ghost:
    """One episode after another, each of a demonstrator drawn at random, in a simulation of its own."""

    def __init__(self, inner: Any, policies: list[Policy], noise: float, horizon: int) -> None:
        self._rehearsal = copy.deepcopy(inner)
        self._model, self._data = self._rehearsal.model, self._rehearsal.data
        limit = self._model.actuator_ctrlrange[:, 1].copy()
        self._drivers = [
            NoisyPolicy(policy, self._observe, self._observe, limit, noise) for policy in policies
        ]
        self._horizon = horizon
        self.begin(np.random.default_rng(0))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Gymnasium's environments pickle as their arguments, and come back with a simulation of their own.
        vars(self).update(state)
        self._rehearsal.model, self._rehearsal.data = self._model, self._data

    def begin(self, rng: np.random.Generator) -> None:
        self._rng, self._time, self._steps_left = rng, -1, 0

    def pose(self, time: int) -> Array:
        """Its joint positions. It moves only when asked, so a ghost that nobody draws costs nothing."""
        while self._time < time:
            self._time += 1
            if self._steps_left:
                self._step()
            else:
                self._take_over()
        return self._data.qpos

    def _take_over(self) -> None:
        self._driver = self._drivers[self._rng.integers(len(self._drivers))]
        self._steps_left = self._horizon
        self._rehearsal.np_random = self._rng
        self._rehearsal.reset()

    def _step(self) -> None:
        action = self._driver.act(self._data.qpos, self._rng)
        terminated = self._rehearsal.step(action.astype(np.float64))[2]
        self._steps_left = 0 if terminated else self._steps_left - 1

    def _observe(self) -> Array:
        return self._rehearsal._get_obs().astype(np.float32)
