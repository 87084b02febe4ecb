"""A finite decision process as arrays, and exact values on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from af_envs.arrays import Array


@dataclass(frozen=True)
class FiniteMDP:
    # (state, action, outcome), in the order of the next states. Outcomes that cannot happen come last.
    successors: Array
    chances: Array
    payoffs: Array  # (state,) for entering it, so that a reward never gives the action away
    terminal: Array  # (state,) bool
    success: Array | None  # (state,) bool, where the task has one goal
    start: Array  # (state,) probabilities
    positions: Array  # (state, coordinate)
    progress: Array | None = None  # (state,) a step is also paid what it adds to this

    @cached_property
    def gains(self) -> tuple[Array, Array]:
        """A step's reward is the first at the state that it enters, less the second at the one it leaves."""
        progress = np.zeros(len(self.start)) if self.progress is None else self.progress
        return self.payoffs + progress, progress

    @cached_property
    def kernel(self) -> Array:
        """(state, action, next state) probabilities. It grows with the square of the world."""
        states, actions, _ = np.indices(self.successors.shape)
        kernel = np.zeros((*self.successors.shape[:2], len(self.start)))
        np.add.at(kernel, (states, actions, self.successors), self.chances)
        return kernel

    @cached_property
    def rewards(self) -> Array:
        """(state, next state), as large as the kernel."""
        entering, leaving = self.gains
        return np.where(self.terminal[:, None], 0.0, entering - leaving[:, None])

    def action_values(self, values: Array) -> Array:
        """One undiscounted backup of `values`, for each state and action."""
        entering, leaving = self.gains
        onward = entering + np.where(self.terminal, 0.0, values)
        return ((self.chances * onward[self.successors]).sum(axis=2) - leaving[:, None]) * ~self.terminal[
            :, None
        ]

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
        states, actions, _ = self.chances.shape
        return np.full((states, actions), 1 / actions)


def tabulated(successors: Array, chances: Array, terminal: Array) -> tuple[Array, Array]:
    """Outcomes as `FiniteMDP` holds them: each next state once, and no way out of a terminal one."""
    states, actions, _ = successors.shape
    own, pairs = np.indices(successors.shape)[0], np.arange(states * actions).repeat(successors.shape[2])
    ends = np.where(terminal[:, None, None], own, successors).ravel()
    table: Any = sparse.csr_array((chances.ravel(), (pairs, ends)), (states * actions, states))
    table.eliminate_zeros()
    counts = np.diff(table.indptr)
    filled = np.arange(counts.max()) < counts[:, None]
    listed, weights = np.zeros(filled.shape, dtype=np.intp), np.zeros(filled.shape)
    listed[filled], weights[filled] = table.indices, table.data
    weights[counts == 1, 0] = 1.0  # whatever the sum was rounded to
    return listed.reshape(states, actions, -1), weights.reshape(states, actions, -1)


def draw_index(cumulative: Array, rng: np.random.Generator) -> int:
    """Sample from cumulative weights with one uniform number, which every platform draws alike."""
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))
