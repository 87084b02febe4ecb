"""Critics: twin Q-networks, state values, and the decision that their advantages inform: whom to follow."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.cluster.vq import vq
from scipy.special import ndtr
from torch import Tensor, nn

from af_agents.common.transitions import Transitions
from af_agents.training.loop import minimise
from af_agents.training.networks import (
    BATCH,
    MLP,
    Net,
    are_sparse,
    expectile_loss,
    soft_update,
    spread_of,
    steps_for,
    target_of,
    tensor,
)
from af_agents.training.policies import BEST, Focus, groups
from af_datasets.types import ActionFreeData, Array

_UPDATE_EVERY = 4  # steps
_BANDWIDTH, _AMPLITUDE = 4.0, 0.3
EXPECTILE = 0.8
_VALUE_STEPS, _VALUE_PASSES, _VALUE_RATE = 10_000, 40, 5e-3
_VALUE_TARGET_RATE = 0.2
_MOST_REGIONS = 256
_STEPS_A_REGION = 100  # of the best demonstrator
_FEWEST_VISITS = 5
_SIGNIFICANCE = 0.01


class Batch(NamedTuple):
    states: Tensor
    actions: Tensor
    rewards: Tensor
    next_states: Tensor
    discounts: Tensor  # 0 at a termination

    @classmethod
    def of(cls, labelled: Transitions, actions: Array, discount: float) -> "Batch":
        """Rewards are scaled so that values are of the order of 1, and one setting serves every task."""
        rewards, terminal = labelled.rewards, labelled.terminations
        scale = max(
            np.abs(rewards[~terminal]).mean() / (1 - discount) if not terminal.all() else 0,
            np.abs(rewards).max(),
        )
        columns = (
            labelled.states,
            actions,
            rewards / (scale or 1.0),
            labelled.next_states,
            discount * ~terminal,
        )
        return cls(*map(tensor, columns))

    def take(self, drawn: Tensor) -> "Batch":
        return Batch(*(column[drawn] for column in self))


class CriticNet(Net):
    """Of a state and perhaps an action. It also reads random Fourier features of the state (Tancik and others
    2020), since a plain network takes very long to learn a sharp step in value, as across a thin wall."""

    frequencies: Tensor
    phases: Tensor

    def __init__(self, states: Array, *actions: Array, fourier_features: int) -> None:
        super().__init__(
            np.hstack([states, *actions]), 1, added_inputs=fourier_features, smooth=are_sparse(states)
        )
        # The more coordinates a state has, the sparser the data, and the smoother a value has to be.
        size = states.shape[1]
        self.register_buffer("frequencies", _BANDWIDTH / size * torch.randn(size, fourier_features))
        self.register_buffer("phases", 2 * torch.pi * torch.rand(fourier_features))

    def features(self, inputs: Tensor) -> Tensor:
        waves = (inputs[..., : len(self.frequencies)] @ self.frequencies + self.phases).sin()
        return torch.cat([inputs, _AMPLITUDE * waves], dim=-1)


class TwinQ(nn.Module):
    def __init__(self, states: Array, actions: Array, fourier_features: int = 0) -> None:
        super().__init__()
        self.nets = nn.ModuleList(
            CriticNet(states, actions, fourier_features=fourier_features) for _ in range(2)
        )
        self.targets = target_of(self.nets)

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        """Both estimates, along a new first axis."""
        return torch.stack([net(states, actions)[..., 0] for net in self.nets])

    def min_target(self, states: Tensor, actions: Tensor) -> Tensor:
        """The lower of the target networks' estimates."""
        return torch.minimum(*(net(states, actions)[..., 0] for net in self.targets))

    def soft_update(self, step: int, rate: float) -> None:
        if step % _UPDATE_EVERY == 0:
            soft_update(self.targets, self.nets, 1 - (1 - rate) ** _UPDATE_EVERY)


def fit_values(
    transitions: Transitions,
    discount: float,
    expectile: float = EXPECTILE,
    steps: int | None = None,
    choices: Array | None = None,
) -> MLP:
    """V(s) is the highest r + discount V(s') among the transitions that `choices` lists for s, or its own.

    Few states have many choices, so the regression is an upper expectile, which extends that maximum to the
    choices of similar states.
    """
    count = len(transitions.rows)
    returns = lambda_returns(transitions, np.zeros(len(transitions.latents)), discount, 1.0)
    level, unit = float(returns.mean()), float(returns.std()) or 1.0
    # The network gives (V - level) / unit.
    discounts = discount * ~transitions.terminations
    rewards, onward = tensor((transitions.rewards + (discounts - 1) * level) / unit), tensor(discounts)
    states, next_states = tensor(transitions.states), tensor(transitions.next_states)
    table = torch.tensor(np.arange(count)[:, None] if choices is None else choices)
    # The expectile takes an observation's noise for a choice, and would add that up without end.
    typical = np.full(len(transitions.latents), transitions.rewards.mean() / (1 - discount))
    highest = (max(returns.max(), lambda_returns(transitions, typical, discount, 1.0).max()) - level) / unit
    net = Net(transitions.states, 1, smooth=are_sparse(transitions.states))
    target = target_of(net)

    def loss_at(step: int) -> Tensor:
        batch = torch.randint(count, (BATCH,))
        with torch.no_grad():
            if step % _UPDATE_EVERY == 0:
                soft_update(target, net, _VALUE_TARGET_RATE)
            chosen, places = torch.unique(table[batch], return_inverse=True)
            q = rewards[chosen] + onward[chosen] * target(next_states[chosen])[:, 0]
        return expectile_loss(q[places].amax(dim=1).clamp(max=highest) - net(states[batch])[:, 0], expectile)

    minimise(
        "critic", loss_at, [net, target], steps_for(count, steps, _VALUE_STEPS, _VALUE_PASSES), _VALUE_RATE
    )
    return net.frozen().rescaled(unit, level)


def td_errors(transitions: Transitions, value: MLP, discount: float) -> Array:
    values = value(transitions.latents)[:, 0].astype(np.float64)
    return lambda_returns(transitions, values, discount, 0.0) - values[transitions.rows]


def lambda_returns(transitions: Transitions, values: Array, discount: float, trace: float) -> Array:
    """For each transition. A time-out is worth the value of its last state, and a termination nothing."""
    goes_on = np.append(np.diff(transitions.rows) == 1, False)
    onward = discount * ~transitions.terminations * values[transitions.rows + 1]
    returns, carried = transitions.rewards + (1 - trace * goes_on) * onward, discount * trace * goes_on
    # Each pass doubles the number of steps that a return has summed.
    span = 1
    while carried.any():
        returns[:-span] += carried[:-span] * returns[span:]
        carried[:-span] = carried[:-span] * carried[span:]
        span *= 2
    return returns


def decided_focus(
    data: ActionFreeData,
    transitions: Transitions,
    which: Array,
    advantages: Array,
    given: float | None,
    rng: np.random.Generator,
) -> tuple[Focus, bool]:
    """The focus of the transitions in `which`, and whether it follows the best demonstrator.

    States that repeat exactly need no leader, since there the advantages compare all demonstrators directly.
    """
    if given is not None or transitions.finite:
        return Focus.of(data, given or 0.0).take(which), bool(given)
    best = Focus.of(data, BEST).take(which)
    if best_leads(transitions.take(which), groups(data)[which], advantages, rng):
        return best, True
    # The advantages choose among everybody's steps. Dense states are shared, and acting as the best would
    # only hide the others' actions there. Sparse ones are not, and it keeps unlike gaits apart.
    if are_sparse(transitions.states):
        return Focus(best.weights + 1, best.groups), False
    return Focus.of(data, 0.0).take(which), False


def best_leads(transitions: Transitions, who: Array, advantages: Array, rng: np.random.Generator) -> bool:
    """With one demonstrator there is nobody to prefer, and only the advantages can improve on the data."""
    if not who.min() == 0 < who.max():
        return False
    return _leaves_no_room(transitions, who) or _wins_most_regions(transitions, who, advantages, rng)


def _leaves_no_room(transitions: Transitions, who: Array) -> bool:
    """Whether most of its episodes earn the highest return in the data, as where it mostly succeeds."""
    _, firsts, episodes = np.unique(transitions.episode_ids, return_index=True, return_inverse=True)
    returns = np.bincount(episodes, transitions.rewards)
    own = returns[who[firsts] == 0]
    return _is_most(np.isclose(own, returns.max()), np.ones(len(own)))


def _wins_most_regions(
    transitions: Transitions, who: Array, advantages: Array, rng: np.random.Generator
) -> bool:
    """It wins where its mean advantage is the highest in half of the episodes, and again in the rest."""
    states = (transitions.states / spread_of(transitions.states)).astype(np.float32)
    own = states[who == 0]
    count = int(np.clip(len(own) // _STEPS_A_REGION, 1, _MOST_REGIONS))
    regions = vq(states, rng.choice(own, count, replace=False))[0]
    halves = rng.integers(2, size=transitions.episode_ids.max() + 1)[transitions.episode_ids]
    visits, sums = np.zeros((2, 2, count, who.max() + 1))
    np.add.at(visits, (halves, regions, who), 1)
    np.add.at(sums, (halves, regions, who), advantages)
    means = np.where(visits.min(axis=0) >= _FEWEST_VISITS, sums / np.maximum(visits, 1), -np.inf)
    wins = (means.argmax(axis=2) == 0).all(axis=0)
    return _is_most(wins, visits[..., 0].sum(axis=0))


def _is_most(outcomes: Array, weights: Array) -> bool:
    """A weighted sign test of whether they are true more often than not."""
    z = weights @ (2 * outcomes - 1) / np.linalg.norm(weights)
    return bool(ndtr(-z) < _SIGNIFICANCE)
