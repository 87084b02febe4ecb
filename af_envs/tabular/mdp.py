"""A finite decision process as arrays, and exact values on it."""

from dataclasses import dataclass

import numpy as np

from af_envs.arrays import Array


@dataclass(frozen=True)
class FiniteMDP:
    kernel: Array  # (state, action, next state) probabilities
    rewards: Array  # (state, next state), so that a reward never gives the action away
    terminal: Array  # (state,) bool
    success: Array | None  # (state,) bool, where the task has one goal
    start: Array  # (state,) probabilities
    positions: Array  # (state, coordinate)

    def action_values(self, values: Array) -> Array:
        """One undiscounted backup of `values`, for each state and action."""
        onward = self.rewards + np.where(self.terminal, 0.0, values)
        return np.einsum("sat,st->sa", self.kernel, onward)

    def optimal_values(self, horizon: int) -> Array:
        values = np.zeros(len(self.start))
        for _ in range(horizon):
            values = self.action_values(values).max(axis=1)
        return values

    def optimal_return(self, horizon: int) -> float:
        return float(self.start @ self.optimal_values(horizon))

    def policy_return(self, policy: Array, horizon: int) -> float:
        """The expected return of a (state, action) table of probabilities."""
        values = np.zeros(len(self.start))
        for _ in range(horizon):
            values = (policy * self.action_values(values)).sum(axis=1)
        return float(self.start @ values)

    def uniform_policy(self) -> Array:
        states, actions, _ = self.kernel.shape
        return np.full((states, actions), 1 / actions)


def draw_index(cumulative: Array, rng: np.random.Generator) -> int:
    """Sample from cumulative weights with one uniform number, which every platform draws alike."""
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))
