"""Frames to the image coordinates of a few learned keypoints (spatial softmax, Finn et al. 2016).

A dense head is free to warp the space, which defeats a decoder that has few labels. Keypoints can
only follow what is in the picture, so one action makes nearly the same latent move everywhere.
"""

import torch
from torch import Tensor, nn

from af_agents.training.networks import mlp

_MEMORY = 16
_SHARPNESS = 3


class KeypointNet(nn.Module):
    def __init__(self, background: Tensor, keypoints: int) -> None:
        super().__init__()
        self.background, self.size = background, 2 * keypoints
        self.heat = nn.Sequential(
            nn.Conv2d(background.shape[-1], 16, 4, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(16, 16, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(16, keypoints, 1),
        )
        # At first each filter sees contrast only, and attention is sharp. Otherwise every keypoint is an
        # average over the background, and a small thing in front of it gives no gradient.
        first, last = self.heat.get_parameter("0.weight"), self.heat.get_parameter("4.weight")
        with torch.no_grad():
            first.sub_(first.mean(dim=(2, 3), keepdim=True)).mul_(_SHARPNESS)
            last.mul_(_SHARPNESS)
        # Differences of keypoints stay put when the camera shakes.
        self.mixing = nn.Parameter(torch.eye(keypoints))
        self.log_scale = nn.Parameter(torch.tensor(1.0))

    def forward(self, frames: Tensor) -> Tensor:
        heat = self.heat(((frames - self.background) / 64).permute(0, 3, 1, 2))
        weights = (4 * heat).flatten(2).softmax(dim=-1)
        grid = torch.cartesian_prod(*(torch.linspace(-1, 1, side) for side in heat.shape[2:]))
        return (self.mixing @ (weights @ grid)).flatten(1) * self.log_scale.exp()


class ClipNet(nn.Module):
    """A GRU over a clip's keypoints, oldest first."""

    size = _MEMORY

    def __init__(self, features: int) -> None:
        super().__init__()
        self.gru = nn.GRU(features, _MEMORY, batch_first=True)
        self.log_scale = nn.Parameter(torch.tensor(1.0))

    def forward(self, clips: Tensor) -> Tensor:
        return self.gru(clips)[1][0] * self.log_scale.exp()


def standardising_head(inputs: int, outputs: int, width: int = 128) -> nn.Sequential:
    """Reads keypoints in units of their spread in the batch, which starts out tiny and grows."""
    standardise = nn.BatchNorm1d(inputs, affine=False, track_running_stats=False)
    return nn.Sequential(standardise, mlp(inputs, width, outputs))
