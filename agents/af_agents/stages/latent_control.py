"""The paper's step 2: forward and inverse models joined by a latent control, learned without actions."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from af_agents.latent import Transitions
from af_agents.networks import BATCH, MLP, Net, tensor
from af_agents.settings import PipelineSettings
from af_agents.storable import storable
from af_agents.training.loop import minimise
from af_datasets.types import Array

# A control that is bounded and noisy has to spend its whole range on logged moves. Otherwise the
# pair of models learns to copy any move, however long.
_CONTROL_NOISE = 0.05


@storable
@dataclass(frozen=True)
class LatentControl:
    """As a score: a quantile, over the ensemble, of how far f(z, I(z, z')) lands from z'."""

    inverses: list[MLP]
    forwards: list[MLP]
    quantile: float

    @classmethod
    def fit(cls, training: Transitions, settings: PipelineSettings) -> "LatentControl":
        members = [_fit_member(training, settings) for _ in range(settings.ensemble)]
        return cls(
            [inverse for inverse, _ in members], [forward for _, forward in members], settings.quantile
        )

    def control(self, sources: Array, targets: Array) -> Array:
        """The first member's control. Each member has a code of its own, so they cannot be averaged."""
        return np.tanh(self.inverses[0](sources, targets - sources))

    def __call__(self, sources: Array, targets: Array) -> Array:
        moves = targets - sources
        misses = [
            np.linalg.norm(forward(sources, np.tanh(inverse(sources, moves))) - moves, axis=1)
            for inverse, forward in zip(self.inverses, self.forwards, strict=True)
        ]
        return np.quantile(misses, self.quantile, axis=0)


def _fit_member(training: Transitions, settings: PipelineSettings) -> tuple[MLP, MLP]:
    sources, moves = tensor(training.sources), tensor(training.moves)
    inverse = Net(np.hstack([training.sources, training.moves]), settings.control_size, hidden=(64, 64))
    no_control = np.zeros((len(sources), settings.control_size))
    forward = Net(np.hstack([training.sources, no_control]), moves.shape[1], hidden=(64, 64))

    def loss_at(_: int) -> Tensor:
        batch = torch.randint(len(sources), (BATCH,))
        control = inverse(sources[batch], moves[batch]).tanh()
        miss = forward(sources[batch], control + _CONTROL_NOISE * torch.randn_like(control)) - moves[batch]
        return (miss / training.step).square().mean()

    minimise("latent control model", loss_at, [inverse, forward], settings.model_steps)
    return inverse.frozen(), forward.frozen()
