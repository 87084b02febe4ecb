"""Temporal InfoNCE: each observation must pick its own successor out of a batch, by distance."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.networks import minimise
from af_datasets.types import Array

_PAIRS = 64


def train_contrastive(
    encoder: nn.Module,
    inputs_at: Callable[[Array], Tensor],
    rows: Array,
    steps: int,
    rng: np.random.Generator,
) -> None:
    own = torch.arange(_PAIRS)

    def loss_at(_: int) -> Tensor:
        batch = rng.choice(rows, _PAIRS)
        now, then = encoder(inputs_at(np.concatenate([batch, batch + 1]))).chunk(2)
        logits = -(now[:, None] - then[None]).square().sum(dim=-1)
        return nn.functional.cross_entropy(logits, own) + nn.functional.cross_entropy(logits.T, own)

    minimise(loss_at, [encoder], steps)
