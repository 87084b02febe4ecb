"""Twin action-value networks with slowly following copies, and the transitions that they learn from."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.latent import Transitions
from af_agents.networks import Net, tensor
from af_datasets.types import Array

_FOLLOW_EVERY = 4  # steps


class Replay(NamedTuple):
    sources: Tensor
    actions: Tensor
    rewards: Tensor
    targets: Tensor
    discounts: Tensor

    @classmethod
    def of(cls, labelled: Transitions, taken: Array, discount: float) -> "Replay":
        """Rewards are scaled so that values are of the order of 1, and one setting serves every task."""
        rewards, last = labelled.rewards, labelled.terminations
        scale = max(
            np.abs(rewards[~last]).mean() / (1 - discount) if not last.all() else 0, np.abs(rewards).max()
        )
        columns = labelled.sources, taken, rewards / (scale or 1.0), labelled.targets, discount * ~last
        return cls(*map(tensor, columns))

    def batch(self, drawn: Tensor) -> "Replay":
        return Replay(*(column[drawn] for column in self))


class TwinQ(nn.Module):
    def __init__(self, latents: Array, taken: Array) -> None:
        super().__init__()
        self.nets = nn.ModuleList(Net(np.hstack([latents, taken]), 1) for _ in range(2))
        self.copies = copy.deepcopy(self.nets).requires_grad_(False)

    def forward(self, latents: Tensor, actions: Tensor) -> Tensor:
        """Both estimates, along a new first axis."""
        return torch.stack([net(latents, actions)[..., 0] for net in self.nets])

    def cautious(self, latents: Tensor, actions: Tensor) -> Tensor:
        """The lower of the copies' estimates."""
        return torch.minimum(*(net(latents, actions)[..., 0] for net in self.copies))

    @torch.no_grad()
    def follow(self, step: int, rate: float) -> None:
        if step % _FOLLOW_EVERY == 0:
            for old, new in zip(self.copies.parameters(), self.nets.parameters(), strict=True):
                old.lerp_(new, 1 - (1 - rate) ** _FOLLOW_EVERY)
