"""A Gymnasium environment that plays a FiniteMDP."""

from typing import Any

import gymnasium as gym
import numpy as np

from af_envs.arrays import Array
from af_envs.simulator import Mixture, Outcome, Solvable
from af_envs.tabular.mdp import FiniteMDP, draw_index


class TabularEnv(Solvable, Mixture):
    def __init__(self, mdp: FiniteMDP, observed: int | None = None, **options: Any) -> None:
        """The observation is the first `observed` coordinates of the position: by default, all."""
        self.mdp = mdp
        self._observations = mdp.positions[:, :observed].astype(np.float32)
        bounds = gym.spaces.Box(self._observations.min(axis=0), self._observations.max(axis=0))
        super().__init__(bounds, **options)
        self.is_random = bool((mdp.kernel.max(axis=2) < 1).any())
        self.action_space = gym.spaces.Discrete(mdp.kernel.shape[1])
        self._cumulative = mdp.kernel.cumsum(axis=2)
        self._index = int(mdp.start.argmax())

    def _restart(self) -> None:
        self._index = draw_index(self.mdp.start.cumsum(), self.np_random)

    def advance(self, action: Any) -> Outcome:
        if not self.action_space.contains(action):
            raise ValueError(f"The action {action!r} is not in {self.action_space}")
        mdp, before = self.mdp, self._index
        after = self._index = draw_index(self._cumulative[before, int(action)], self.np_random)
        info = {} if mdp.success is None else {"is_success": bool(mdp.success[after])}
        return Outcome(float(mdp.rewards[before, after]), bool(mdp.terminal[after]), info)

    def state_observation(self) -> Array:
        return self._observations[self._index].copy()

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

    def outcome_law(self) -> Array:
        return self.mdp.kernel

    def reach_probability(self, state: Array, target: Array, tolerance: float) -> float:
        near = np.linalg.norm(self.mdp.positions - self.positions(target), axis=1) <= tolerance
        return float(self.mdp.kernel[int(state[0])][:, near].sum(axis=1).max())

    def reference_returns(self, horizon: int) -> tuple[float, float]:
        return self.mdp.policy_return(self.mdp.uniform_policy(), horizon), self.mdp.optimal_return(horizon)
