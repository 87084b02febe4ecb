"""Encode: observations to latent vectors in which near means few steps away."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from af_agents.networks import MLP, Net, tensor
from af_agents.settings import GraphSettings
from af_agents.stages.contrastive import train_contrastive
from af_agents.stages.keypoints import Keypoints
from af_agents.storable import storable
from af_datasets.types import ActionFreeData, Array


class Encoder(Protocol):
    def __call__(self, observations: Array) -> Array: ...


@storable
@dataclass(frozen=True)
class StepScaled:
    """State vectors as they are, each coordinate in units of its longest ordinary step."""

    scale: Array

    @classmethod
    def fit(cls, data: ActionFreeData) -> "StepScaled":
        states = _vectors(data.observations)
        changes = np.abs(states[data.rows + 1] - states[data.rows]).T
        return cls(np.array([np.quantile(c[c > 0], 0.99) if c.any() else 1.0 for c in changes]))

    def __call__(self, observations: Array) -> Array:
        return _vectors(observations) / self.scale


@storable
@dataclass(frozen=True)
class LearnedStates:
    """State vectors through a network trained by temporal contrast."""

    network: MLP

    @classmethod
    def fit(cls, data: ActionFreeData, steps: int, rng: np.random.Generator) -> "LearnedStates":
        states = _vectors(data.observations)
        net = Net(states, outputs=states.shape[1])
        train_contrastive(net, lambda rows: tensor(states[rows]), data.rows, steps, rng)
        return cls(net.frozen())

    def __call__(self, observations: Array) -> Array:
        # Rounding differs from row to row of a batch, and equal states must get equal latents.
        distinct, inverse = np.unique(_vectors(observations), axis=0, return_inverse=True)
        return self.network(distinct).astype(np.float64)[inverse]


def fit_encoder(data: ActionFreeData, settings: GraphSettings, rng: np.random.Generator) -> Encoder:
    if data.observations.ndim == 4:
        return Keypoints.fit(data, settings.encoder_steps, rng)
    if settings.encoder == "contrastive":
        return LearnedStates.fit(data, settings.encoder_steps, rng)
    return StepScaled.fit(data)


def _vectors(observations: Array) -> Array:
    return np.asarray(observations, dtype=np.float64).reshape(len(observations), -1)
