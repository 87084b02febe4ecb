"""Frames to the image coordinates of a few learned keypoints (spatial softmax, Finn et al. 2016).

A dense head is free to warp the space, which defeats a decoder that has few labels. Keypoints can
only follow what moves in the picture, so one action makes nearly the same latent move everywhere.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.networks import one_thread, tensor
from af_agents.stages.contrastive import train_contrastive
from af_agents.storable import storable
from af_datasets.types import ActionFreeData, Array, Observations

_KEYPOINTS = 2
_FRAMES_AT_ONCE = 256


class _KeypointNet(nn.Module):
    def __init__(self, background: Array) -> None:
        super().__init__()
        self.background = tensor(background)
        self.heat = nn.Sequential(
            nn.Conv2d(background.shape[-1], 16, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 16, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, _KEYPOINTS, 1),
        )
        self.log_scale = nn.Parameter(torch.tensor(1.0))

    def forward(self, frames: Tensor) -> Tensor:
        heat = self.heat(((frames - self.background) / 64).permute(0, 3, 1, 2))
        weights = heat.flatten(2).softmax(dim=-1)
        grid = torch.cartesian_prod(*(torch.linspace(-1, 1, side) for side in heat.shape[2:]))
        return (weights @ grid).flatten(1) * self.log_scale.exp()


@storable
@dataclass(frozen=True)
class Keypoints:
    background: Array  # the median frame, which is subtracted
    parameters: Array

    @classmethod
    def fit(cls, data: ActionFreeData, steps: int, rng: np.random.Generator) -> "Keypoints":
        background = np.median(data.observations[rng.choice(data.rows, _FRAMES_AT_ONCE)], axis=0)
        net = _KeypointNet(background)
        train_contrastive(net, lambda rows: tensor(data.observations[rows]), data.rows, steps, rng)
        return cls(background, nn.utils.parameters_to_vector(net.parameters()).detach().numpy())

    @cached_property
    def _net(self) -> _KeypointNet:
        with torch.random.fork_rng(devices=[]):
            net = _KeypointNet(self.background)
        nn.utils.vector_to_parameters(tensor(self.parameters), net.parameters())
        return net

    def __call__(self, observations: Observations) -> Array:
        # Equal frames must get equal latents, and small worlds have few frames to encode.
        digests = [hashlib.sha256(frame.tobytes()).hexdigest() for frame in observations]
        _, distinct, inverse = np.unique(digests, return_index=True, return_inverse=True)
        with one_thread(), torch.no_grad():
            latents = [
                self._net(tensor(observations[distinct[start : start + _FRAMES_AT_ONCE]])).numpy()
                for start in range(0, len(distinct), _FRAMES_AT_ONCE)
            ]
        return np.concatenate(latents, dtype=np.float64)[inverse]
