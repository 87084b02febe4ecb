"""Policies from a latent to an action: whom they imitate, and their training by weighted regression."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import torch
from pydantic import Field
from scipy.stats import rankdata
from torch import Tensor, nn

from af_agents.common.baseline import Count, Settings
from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Actions, BoxActions, DiscreteActions
from af_agents.training.loop import minimise
from af_agents.training.networks import MLP, Net, are_sparse, sampler, spread_of, steps_for, tensor
from af_datasets.types import Action, ActionFreeData, Array

BEST = 100.0  # the focus of every agent that prefers the best demonstrators
_MOST_GROUPS = 16
_TIE_DISCOUNT = 0.99
# Keeps what only the weaker demonstrators have seen. More would teach their falls beside the best one's path.
_FLOOR = 1e-4
_STEPS = 5000
_GREEDY_VISITS = 2
_NARROWEST = 0.1  # of an input's spread over all examples


def mean_returns(data: ActionFreeData, discount: float = 1.0) -> tuple[Array, Array]:
    """Each transition's demonstrator, numbered from 0, and each demonstrator's mean return."""
    firsts = data.episode_bounds[:-1]
    rewards = data.rewards * discount ** (np.arange(len(data)) - firsts[data.episode_ids])
    demonstrators = np.unique(data.demonstrator_ids[firsts], return_inverse=True)[1]
    means = np.bincount(demonstrators, np.add.reduceat(rewards, firsts)) / np.bincount(demonstrators)
    return demonstrators[data.episode_ids], means


def ranks(data: ActionFreeData) -> Array:
    """Each transition's demonstrator, numbered from the best. In a tie, the faster one wins."""
    demonstrators, means = mean_returns(data)
    places = rankdata(-means, "min") + rankdata(-mean_returns(data, _TIE_DISCOUNT)[1], "min") / (
        len(means) + 1
    )
    return rankdata(places, "min")[demonstrators] - 1


def groups(data: ActionFreeData) -> Array:
    """What a network is told of each transition's demonstrator: a small number, which is 0 for the best.

    Among many demonstrators, those of neighbouring ranks share one. Without rewards, the order is arbitrary.
    """
    places = ranks(data) if data.has_rewards else mean_returns(data)[0]
    return np.unique(places * _MOST_GROUPS // (places.max() + 1), return_inverse=True)[1]


def one_hot(numbers: Array) -> Array:
    return np.eye(numbers.max() + 1, dtype=np.float32)[numbers]


@dataclass(frozen=True)
class Focus:
    """Whom a policy imitates. Both arrays have an entry for each example."""

    weights: Array
    groups: Array | None  # None where all demonstrators count alike

    @classmethod
    def of(cls, data: ActionFreeData, focus: float) -> "Focus":
        """From the best demonstrator to the worst, the weights' logarithm falls evenly by `focus`.

        Advantages compare steps from one state. Demonstrators with unlike gaits rarely share a state, so a
        policy weighted by advantage alone averages their gaits, and falls. Weighting whole trajectories by
        return is due to Hong, Agrawal, des Combes and Laroche (2023).
        """
        if not focus:
            return cls(np.ones(len(data)), None)
        places = ranks(data)
        weights = np.exp(-focus * places / max(places.max(), 1))
        return cls(weights / weights.mean() + _FLOOR, groups(data))

    def take(self, which: Array) -> "Focus":
        return Focus(self.weights[which], None if self.groups is None else self.groups[which])


class PolicySettings(Settings):
    width: int = Field(default=128, ge=1)
    policy_steps: Count = None
    policy_decay: float = Field(default=0.1, ge=0)
    input_spread: float = Field(default=1.0, gt=0)
    focus: float | None = Field(default=BEST, ge=0, le=100)  # None lets an agent's critic decide
    sharing: float = Field(default=0.8, ge=0, le=1)
    visit_counter: bool = True


class Policy(Protocol):
    def __call__(self, latent: Array) -> Action: ...


@storable
@dataclass(frozen=True)
class DeterministicPolicy:
    network: Callable[[Array], Array]
    actions: Actions

    def __call__(self, latent: Array) -> Action:
        return self.actions.to_action(self.network(latent[None])[0])

    def vector(self, latent: Array) -> Array:
        return self.actions.bounded(self.network(latent[None])[0])


@storable
@dataclass(frozen=True)
class CategoricalPolicy:
    """It samples, since the likeliest of several demonstrators' actions may walk into a wall for ever."""

    network: Callable[[Array], Array]  # from latents to the actions' probabilities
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


class GreedyUntilStuck:
    """The likeliest discrete action, until a state keeps coming back in one episode."""

    def __init__(self, policy: CategoricalPolicy) -> None:
        self._policy = policy
        self._visits: Counter[bytes] = Counter()

    def __call__(self, latent: Array) -> Action:
        state = latent.tobytes()
        self._visits[state] += 1
        if self._visits[state] > _GREEDY_VISITS:
            return self._policy(latent)
        return self._policy.actions.to_action(self._policy.network(latent[None])[0])


def policy_of(
    network: MLP, space: Actions, settings: PolicySettings, seed: int, samples: bool = False
) -> Policy:
    """A discrete action is the likeliest one, unless the policy `samples` or its visit counter draws one."""
    if isinstance(space, DiscreteActions) and (samples or settings.visit_counter):
        return CategoricalPolicy(network, space, seed)
    return DeterministicPolicy(network, space)


def counting_visits(policy: Policy) -> Policy:
    """For one episode."""
    return GreedyUntilStuck(policy) if isinstance(policy, CategoricalPolicy) else policy


def probabilities(scores: Array) -> Array:
    """Least squares on one-hot targets estimates probabilities, but may stray a little outside them."""
    positive = scores.astype(np.float64).clip(1e-9)
    return positive / positive.sum(axis=-1, keepdims=True)


def train_policy(
    name: str,
    states: Array,
    size: int,
    loss_of: Callable[[Tensor, Tensor], Tensor],
    focus: Focus,
    settings: PolicySettings,
    weights: Array | float = 1.0,
    sources: Array | None = None,
) -> MLP:
    """`loss_of` takes the outputs for a batch of examples, and the batch. `sources` are the examples' states.

    Under a focus the network is told who demonstrates. It first learns from everybody, then from those in
    focus alone, and in the end it acts as the best.
    """
    sources = np.arange(len(states)) if sources is None else sources
    who = np.zeros((len(sources), 0)) if focus.groups is None else one_hot(focus.groups)
    net = Net(
        np.zeros((1, states.shape[1] + who.shape[1])), size, (settings.width,) * 2, smooth=are_sparse(states)
    )
    # Others' falls would stretch the inputs' scales, and blur the path that the policy is to follow.
    shares = np.bincount(sources, focus.weights, len(states)) / focus.weights.sum()
    mean = shares @ states
    spread = np.maximum(np.sqrt(shares @ np.square(states - mean)), _NARROWEST * spread_of(states))
    net.mean[: len(mean)], net.scale[: len(mean)] = tensor(mean), tensor(spread / settings.input_spread)

    x, told, source_of = tensor(states), tensor(who), torch.tensor(sources)
    early, late = (sampler(weights * (focus.weights / focus.weights.mean() + floor)) for floor in (1, 0))
    steps = steps_for(len(states), settings.policy_steps, _STEPS)

    def loss_at(step: int) -> Tensor:
        batch = early() if step < settings.sharing * steps else late()
        return loss_of(net(x[source_of[batch]], told[batch]), batch)

    minimise(name, loss_at, [net], steps, decay=settings.policy_decay)
    return net.frozen() if focus.groups is None else net.frozen().given(who[focus.groups.argmin()])


def action_error(space: Actions | None) -> Callable[[Tensor, Tensor], Tensor]:
    """The mean squared error. Overshooting an action on its bound is free, since acting clips it."""
    if not isinstance(space, BoxActions):
        return nn.functional.mse_loss
    low, high = tensor(space.low.ravel()), tensor(space.high.ravel())

    def error(outputs: Tensor, wanted: Tensor) -> Tensor:
        misses = outputs - wanted
        is_free = torch.where(misses > 0, wanted >= high, wanted <= low)
        return torch.where(is_free, 0, misses).square().mean()

    return error


def policy_network(
    states: Array,
    targets: Array,
    focus: Focus,
    settings: PolicySettings,
    weights: Array | float = 1.0,
    sources: Array | None = None,
    space: Actions | None = None,
) -> MLP:
    """Minimises the mean of w |π(s) - target|². `space` is that of the targets, if they are actions."""
    wanted, error = tensor(targets), action_error(space)

    def loss_of(outputs: Tensor, batch: Tensor) -> Tensor:
        return error(outputs, wanted[batch])

    return train_policy("policy", states, targets.shape[1], loss_of, focus, settings, weights, sources)


def temperature_for(follows_best: bool) -> float:
    """Among a good demonstrator's steps, the advantages are mostly the critic's errors."""
    return 5.0 if follows_best else 0.5


def advantage_weights(advantages: Array, temperature: float) -> Array:
    """exp(A / temperature), with A in standard deviations. The cap keeps a few lucky steps from ruling."""
    return np.exp(
        np.minimum((advantages - advantages.mean()) / (temperature * (advantages.std() or 1.0)), 3.0)
    )
