"""Policies from a latent to an action, and their training by weighted regression."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from pydantic import Field
from scipy.stats import rankdata

from af_agents.common.action_spaces import Actions, DiscreteActions
from af_agents.common.baseline import Settings
from af_agents.common.checkpoint import stored_as
from af_agents.training.networks import MLP, regress, steps_for
from af_datasets.types import Action, ActionFreeData, Array

_FOCUS_FLOOR = 0.003  # keeps what only the weaker demonstrators have seen


class PolicySettings(Settings):
    width: int = Field(default=128, ge=1)
    policy_steps: int = Field(default=8000, ge=1)
    focus: float = Field(default=20.0, ge=0, le=100)


class Policy(Protocol):
    def __call__(self, latent: Array) -> Action: ...


@stored_as("Deterministic")
@dataclass(frozen=True)
class DeterministicPolicy:
    network: MLP
    actions: Actions

    def __call__(self, latent: Array) -> Action:
        return self.actions.to_action(self.network(latent[None])[0])

    def vector(self, latent: Array) -> Array:
        return self.actions.bounded(self.network(latent[None])[0])


@stored_as("Sampling")
@dataclass(frozen=True)
class CategoricalPolicy:
    """It samples, since the likeliest of several demonstrators' actions may walk into a wall for ever."""

    network: MLP
    actions: Actions
    seed: int

    def __post_init__(self) -> None:
        # Made now: one that each episode's copy of the agent made for itself would repeat its noise.
        _ = self._rng

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def __call__(self, latent: Array) -> Action:
        return self.actions.to_action(self._rng.multinomial(1, probabilities(self.network(latent[None])[0])))


def probabilities(scores: Array) -> Array:
    """Least squares on one-hot targets estimates probabilities, but may stray a little outside them."""
    positive = scores.astype(np.float64).clip(1e-9)
    return positive / positive.sum(axis=-1, keepdims=True)


def clone(
    states: Array, actions: Array, weights: Array, space: Actions, settings: PolicySettings, seed: int
) -> Policy:
    """Weighted behavioural cloning: minimises the mean of w |π(s) - a|². Discrete actions are one-hot."""
    steps = steps_for(len(states), settings.policy_steps)
    network = regress("policy", states, actions, steps, (settings.width,) * 2, weights)
    if isinstance(space, DiscreteActions):
        return CategoricalPolicy(network, space, seed)
    return DeterministicPolicy(network, space)


def advantage_weights(advantages: Array, temperature: float) -> Array:
    """exp(A / temperature), with A in standard deviations. The cap keeps a few lucky steps from ruling."""
    return np.exp(
        np.minimum((advantages - advantages.mean()) / (temperature * (advantages.std() or 1.0)), 3.0)
    )


def focus_weights(data: ActionFreeData, focus: float) -> Array:
    """For each transition. From the best demonstrator to the worst, the logarithm falls evenly by `focus`.

    Advantages compare steps from one state. Demonstrators with unlike gaits rarely share a state, so a policy
    weighted by advantage alone averages their gaits, and falls. Weighting whole trajectories by return is due
    to Hong, Agrawal, des Combes and Laroche (2023); a demonstrator's mean return is less a matter of luck.
    """
    firsts = data.episode_bounds[:-1]
    demonstrators = np.unique(data.demonstrator_ids[firsts], return_inverse=True)[1]
    means = np.bincount(demonstrators, np.add.reduceat(data.rewards, firsts)) / np.bincount(demonstrators)
    by_demonstrator = np.exp(focus * (1 - rankdata(-means, "min")) / max(len(means) - 1, 1))
    weights = by_demonstrator[demonstrators][data.episode_ids]
    return weights / weights.mean() + _FOCUS_FLOOR
