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
    def __init__(
        self, mdp: FiniteMDP, observed: int | None = None, sensed: Array | None = None, **options: Any
    ) -> None:
        """The observation is the position's first `observed` coordinates, or all, and then what is sensed."""
        self.mdp = mdp
        parts = [mdp.positions[:, :observed], *([] if sensed is None else [sensed])]
        self.observations = np.column_stack(parts).astype(np.float32)
        low, high = self.observations.min(axis=0), self.observations.max(axis=0)
        bounds = gym.spaces.Box(low, high + (high == low))  # Gymnasium warns of equal bounds
        super().__init__(bounds, **options)
        self.is_random = bool((mdp.chances.max(axis=2) < 1).any())
        self.action_space = gym.spaces.Discrete(mdp.chances.shape[1])
        # Python's lists are several times faster than arrays for one step at a time.
        self._steps = [
            [_possibilities(mdp, state, action) for action in range(mdp.chances.shape[1])]
            for state in range(len(mdp.start))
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
        landings = self.mdp.positions[self.mdp.successors[int(state[0])]]
        near = np.linalg.norm(landings - self.positions(target), axis=2) <= tolerance
        return float((self.mdp.chances[int(state[0])] * near).sum(axis=1).max())

    def reference_returns(self, horizon: int) -> tuple[float, float]:
        return self.mdp.policy_return(self.mdp.uniform_policy(), horizon), self.mdp.optimal_return(horizon)

    def idle_return(self, horizon: int) -> float:
        return max(self.mdp.policy_return(always, horizon) for always in np.eye(self.mdp.chances.shape[1]))


def _possibilities(
    mdp: FiniteMDP, state: int, action: int
) -> tuple[list[float], list[tuple[int, float, bool, bool | None]]]:
    """The cumulative probabilities of the next states that can follow, and what each of them brings."""
    chances, (entering, leaving) = mdp.chances[state, action], mdp.gains
    return chances[chances > 0].cumsum().tolist(), [
        (
            after,
            0.0 if mdp.terminal[state] else float(entering[after] - leaving[state]),
            bool(mdp.terminal[after]),
            None if mdp.success is None else bool(mdp.success[after]),
        )
        for after in mdp.successors[state, action, chances > 0].tolist()
    ]
