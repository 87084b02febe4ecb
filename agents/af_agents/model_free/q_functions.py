"""Twin Q-networks with their target networks, and the transitions that they learn from."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.common.transitions import Transitions
from af_agents.training.networks import Net, tensor
from af_datasets.types import Array

_UPDATE_EVERY = 4  # steps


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


class TwinQ(nn.Module):
    def __init__(self, states: Array, actions: Array) -> None:
        super().__init__()
        self.nets = nn.ModuleList(Net(np.hstack([states, actions]), 1) for _ in range(2))
        self.targets = copy.deepcopy(self.nets).requires_grad_(False)

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        """Both estimates, along a new first axis."""
        return torch.stack([net(states, actions)[..., 0] for net in self.nets])

    def min_target(self, states: Tensor, actions: Tensor) -> Tensor:
        """The lower of the target networks' estimates."""
        return torch.minimum(*(net(states, actions)[..., 0] for net in self.targets))

    @torch.no_grad()
    def soft_update(self, step: int, rate: float) -> None:
        if step % _UPDATE_EVERY == 0:
            for target, online in zip(self.targets.parameters(), self.nets.parameters(), strict=True):
                target.lerp_(online, 1 - (1 - rate) ** _UPDATE_EVERY)
