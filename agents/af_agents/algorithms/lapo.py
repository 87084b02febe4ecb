"""`lapo`: latent action policies (Schmidt and Jiang 2024).

An inverse model squeezes each transition through a vector quantiser, and a forward model has to predict the
next observation from the code. No label touches either.
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from af_agents.common.action_spaces import Actions
from af_agents.encoders.end_to_end import Observer, Standardiser
from af_agents.model_free.latent_actions import LatentActionAgent, LatentActionModel, LatentActionSettings
from af_agents.training.networks import mlp
from af_datasets.types import Labels

_CODE_SIZE = 2
_HIDDEN = 128
_SIDE = 32  # of the predicted frame


class LAPOSettings(LatentActionSettings):
    codebooks: int = Field(default=4, ge=1)
    codes: int = Field(default=64, ge=2)
    commitment: float = Field(default=0.05, ge=0)


class VectorQuantiser(nn.Module):
    def __init__(self, codebooks: int, codes: int, commitment: float) -> None:
        super().__init__()
        self.codes, self._commitment = (
            nn.Parameter(2 * torch.rand(codebooks, codes, _CODE_SIZE) - 1),
            commitment,
        )

    def forward(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """Each book's nearest code, with the latents' gradient, and the loss that draws the two together."""
        parts = torch.unflatten(latents, -1, (-1, _CODE_SIZE)).transpose(0, 1)
        nearest = torch.cdist(parts.detach(), self.codes.detach()).argmin(dim=-1, keepdim=True)
        codes = self.codes.take_along_dim(nearest, dim=1).transpose(0, 1).flatten(1)
        loss = (codes - latents.detach()).square() + self._commitment * (latents - codes.detach()).square()
        return latents + (codes - latents).detach(), loss.mean()


class Painter(nn.Module):
    """Draws a frame as one coloured blob at each keypoint."""

    def __init__(self, keypoints: int, channels: int) -> None:
        super().__init__()
        self.colours = nn.Parameter(0.1 * torch.randn(keypoints, channels))
        self.log_widths = nn.Parameter(torch.full((keypoints, 1, 1), -1.0))

    def forward(self, points: Tensor) -> Tensor:
        # Keypoints start out on this scale.
        offsets = torch.unflatten(points, -1, (-1, 2))[..., None] - torch.e * torch.linspace(-1, 1, _SIDE)
        down, across = (-(offsets / self.log_widths.exp()).square() / 2).exp().unbind(dim=-2)
        return torch.einsum("nkh,kc,nkw->nchw", down, self.colours, across)


class QuantisedModel(LatentActionModel):
    def __init__(self, observer: Observer, settings: LAPOSettings) -> None:
        super().__init__()
        size, width, reader = observer.size, settings.codebooks * _CODE_SIZE, observer.reader
        # Of a stack's features, only the newest keypoints are left to predict.
        self._new = 2 * reader.count if reader else size
        self.observer, self.states, self.moves = observer, Standardiser(size), Standardiser(self._new)
        self.inverse = mlp(size + self._new, _HIDDEN, _HIDDEN, width)
        self.quantiser = VectorQuantiser(settings.codebooks, settings.codes, settings.commitment)
        self.dynamics = mlp(size + width, _HIDDEN, _HIDDEN, self._new)
        self.painter = Painter(reader.count, reader.frames.shape[-1]) if reader else None

    def infer(self, features: Tensor, next_features: Tensor) -> Tensor:
        return self._encode(features, next_features)[2]

    def loss(self) -> Tensor:
        rows = self.observer.data.rows[self.observer.draw()]
        features, next_features = self.observer(np.stack([rows, rows + 1]))
        states, moves, codes, quantiser_loss = self._encode(features, next_features)
        predicted = self.dynamics(torch.cat([states, codes], dim=1))
        loss = nn.functional.mse_loss(predicted, moves.detach()) + quantiser_loss
        if not (self.painter and self.observer.reader):
            return loss
        # It is the next frame itself that keeps the keypoints on what is in the picture.
        points = features[:, : self._new] + self.moves.mean + self.moves.spread * predicted
        frames = self.observer.reader.thumbnails(rows + 1, _SIDE)
        return 0.1 * loss + nn.functional.mse_loss(self.painter(points), frames) / (
            frames.square().mean() + 1e-8
        )

    def _encode(self, features: Tensor, next_features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        states, moves = self.states(features), self.moves((next_features - features)[:, : self._new])
        return states, moves, *self.quantiser(self.inverse(torch.cat([states, moves], dim=1)).tanh())


class LAPO(LatentActionAgent[LAPOSettings]):
    name = "lapo"
    defaults = LAPOSettings()
    model_is_label_free = True

    def model(self, observer: Observer, labels: Labels, space: Actions) -> LatentActionModel:
        return QuantisedModel(observer, self.settings)
