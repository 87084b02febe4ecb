"""A Gymnasium environment that plays a FiniteMDP."""

from bisect import bisect
from typing import Any

import gymnasium as gym
import numpy as np

from af_envs.arrays import Array
from af_envs.simulator import KnownKernels, KnownReachability, Outcome
from af_envs.tabular.mdp import FiniteMDP, draw_index

_PLAIN_INTEGERS = (int, np.int64)


class TabularEnv(KnownReachability, KnownKernels):
    def __init__(self, mdp: FiniteMDP, observed: int | None = None, **options: Any) -> None:
        """The observation is the first `observed` coordinates of the position: by default, all."""
        self.mdp = mdp
        self.observations = mdp.positions[:, :observed].astype(np.float32)
        bounds = gym.spaces.Box(self.observations.min(axis=0), self.observations.max(axis=0))
        super().__init__(bounds, **options)
        self.is_random = bool((mdp.kernel.max(axis=2) < 1).any())
        self.action_space = gym.spaces.Discrete(mdp.kernel.shape[1])
        # Python's lists are several times faster than arrays for one step at a time.
        self._steps = [
            [_possibilities(mdp, state, distribution) for distribution in distributions]
            for state, distributions in enumerate(mdp.kernel)
        ]
        self._rows, self._starts = list(self.observations), mdp.start.cumsum()
        self._index = int(mdp.start.argmax())

    def _restart(self) -> None:
        self._index = draw_index(self._starts, self.np_random)

    def advance(self, action: Any) -> Outcome:
        choices = self._steps[self._index]
        if type(action) in _PLAIN_INTEGERS and 0 <= action < len(choices):
            cumulative, outcomes = choices[action]
        elif self.action_space.contains(action):
            cumulative, outcomes = choices[int(action)]
        else:
            raise ValueError(f"The action {action!r} is not in {self.action_space}")
        self._index, reward, ended, success = outcomes[
            bisect(cumulative, self.np_random.random() * cumulative[-1])
        ]
        return Outcome(reward, ended, {} if success is None else {"is_success": success})

    def state_observation(self) -> Array:
        return self._rows[self._index].copy()

    def get_state(self) -> Array:
        return np.array([self._index], dtype=np.float64)

    def set_state(self, state: Array) -> None:
        if np.shape(state) != (1,) or state[0] not in range(len(self.mdp.start)):
            raise ValueError(f"{state!r} is not a state of this environment: take one from get_state()")
        self._index = int(state[0])

    def positions(self, states: Array) -> Array:
        return self.mdp.positions[self.cells(states)]

    def cells(self, states: Array) -> Array:
        return states[..., 0].astype(int)

    def outcomes(self, states: Array, next_states: Array) -> Array:
        return self.cells(next_states)

    def outcome_distribution(self) -> Array:
        return self.mdp.kernel

    def reach_probability(self, state: Array, target: Array, tolerance: float) -> float:
        near = np.linalg.norm(self.mdp.positions - self.positions(target), axis=1) <= tolerance
        return float(self.mdp.kernel[int(state[0])][:, near].sum(axis=1).max())

    def reference_returns(self, horizon: int) -> tuple[float, float]:
        return self.mdp.policy_return(self.mdp.uniform_policy(), horizon), self.mdp.optimal_return(horizon)


def _possibilities(
    mdp: FiniteMDP, state: int, distribution: Array
) -> tuple[list[float], list[tuple[int, float, bool, bool | None]]]:
    """The cumulative probabilities of the next states that can follow, and what each of them brings."""
    possible = np.flatnonzero(distribution).tolist()
    successes = [None if mdp.success is None else bool(mdp.success[after]) for after in possible]
    rewards, ends = mdp.rewards[state, possible].tolist(), mdp.terminal[possible].tolist()
    return distribution[possible].cumsum().tolist(), list(
        zip(possible, rewards, ends, successes, strict=True)
    )
