"""Policies from a latent to an action, and their training by weighted regression."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from pydantic import Field
from scipy.stats import rankdata

from af_agents.common.action_spaces import Actions, DiscreteActions
from af_agents.common.baseline import Count, Settings
from af_agents.common.checkpoint import storable
from af_agents.training.networks import MLP, regress, steps_for
from af_datasets.types import Action, ActionFreeData, Array

POLICY_STEPS = 5000
BEST = 100.0  # the focus of every agent that prefers the best demonstrators
# Keeps what only the weaker demonstrators have seen. More would teach their falls beside the best one's path.
_FOCUS_FLOOR = 1e-4


class PolicySettings(Settings):
    width: int = Field(default=128, ge=1)
    policy_steps: Count = None
    policy_decay: float = Field(default=0.1, ge=0)
    focus: float = Field(default=BEST, ge=0, le=100)


class Policy(Protocol):
    def __call__(self, latent: Array) -> Action: ...


@storable
@dataclass(frozen=True)
class DeterministicPolicy:
    network: MLP
    actions: Actions

    def __call__(self, latent: Array) -> Action:
        return self.actions.to_action(self.network(latent[None])[0])

    def vector(self, latent: Array) -> Array:
        return self.actions.bounded(self.network(latent[None])[0])


@storable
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


def policy_network(states: Array, targets: Array, weights: Array, settings: PolicySettings) -> MLP:
    """Minimises the mean of w |π(s) - target|²."""
    steps = steps_for(len(states), settings.policy_steps, POLICY_STEPS)
    return regress("policy", states, targets, steps, (settings.width,) * 2, weights, settings.policy_decay)


def clone(
    states: Array, actions: Array, weights: Array, space: Actions, settings: PolicySettings, seed: int | None
) -> Policy:
    """Weighted behavioural cloning. Discrete actions are one-hot, and are sampled if there is a seed."""
    network = policy_network(states, actions, weights, settings)
    if isinstance(space, DiscreteActions) and seed is not None:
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
    demonstrators, means = mean_returns(data)
    weights = np.exp(focus * (1 - rankdata(-means, "min")) / max(len(means) - 1, 1))[demonstrators]
    return weights / weights.mean() + _FOCUS_FLOOR


def mean_returns(data: ActionFreeData) -> tuple[Array, Array]:
    """Each transition's demonstrator, numbered from 0, and each demonstrator's mean return."""
    firsts = data.episode_bounds[:-1]
    demonstrators = np.unique(data.demonstrator_ids[firsts], return_inverse=True)[1]
    means = np.bincount(demonstrators, np.add.reduceat(data.rewards, firsts)) / np.bincount(demonstrators)
    return demonstrators[data.episode_ids], means
