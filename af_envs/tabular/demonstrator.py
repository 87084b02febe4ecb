"""Demonstrators of finite worlds: a table of action probabilities and a place to start."""

from dataclasses import dataclass

import numpy as np

from af_envs.arrays import Array
from af_envs.tabular.mdp import draw_index


@dataclass(frozen=True)
class TableDemonstrator:
    policy: Array  # (state, action) probabilities
    start: Array  # (state,) weights
    max_steps: int

    def begin(self, rng: np.random.Generator) -> Array:
        return np.array([draw_index(self.start.cumsum(), rng)], dtype=np.float64)

    def act(self, state: Array, rng: np.random.Generator) -> int:
        return draw_index(self.policy[int(state[0])].cumsum(), rng)


def normalised(weights: Array) -> Array:
    """Rows as probabilities. A row without weight, which no episode reaches, becomes uniform."""
    filled = np.where(weights.sum(axis=1, keepdims=True) > 0, weights, 1.0)
    return filled / filled.sum(axis=1, keepdims=True)


def greedy(action_values: Array) -> Array:
    """The policy that splits evenly among the best actions."""
    return normalised(action_values >= action_values.max(axis=1, keepdims=True) - 1e-9)


def habits(states: int, actions: int, seed: int) -> Array:
    """One deterministic policy for each action, such that in every state no two agree.

    Who takes which action changes from state to state, so a demonstrator's id names no action.
    """
    rng = np.random.default_rng(seed)
    dealt = rng.random((states, actions)).argsort(axis=1)
    return np.eye(actions)[dealt.T]
