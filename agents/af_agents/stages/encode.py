"""Encode: observations to latent vectors in which near means few steps away."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from af_agents.networks import MLP, Net, tensor
from af_agents.settings import EncoderSettings
from af_agents.stages.contrastive import train_contrastive
from af_agents.stages.keypoints import Keypoints
from af_agents.stages.scaling import StepScaled, as_vectors
from af_agents.storable import storable
from af_datasets.types import ActionFreeData, Array, Observations


class Encoder(Protocol):
    def __call__(self, observations: Observations) -> Array: ...


@storable
@dataclass(frozen=True)
class LearnedStates:
    """State vectors through a network trained by temporal contrast."""

    network: MLP

    @classmethod
    def fit(cls, data: ActionFreeData, steps: int, rng: np.random.Generator) -> "LearnedStates":
        states = as_vectors(data.observations)
        net = Net(states, outputs=states.shape[1])
        train_contrastive(net, lambda rows: tensor(states[rows]), data.rows, steps, rng)
        return cls(net.frozen())

    def __call__(self, observations: Observations) -> Array:
        # Rounding differs from row to row of a batch, and equal states must get equal latents.
        distinct, inverse = np.unique(as_vectors(observations), axis=0, return_inverse=True)
        return self.network(distinct).astype(np.float64)[inverse]


def fit_encoder(data: ActionFreeData, settings: EncoderSettings, rng: np.random.Generator) -> Encoder:
    if data.observations.ndim == 4:
        return Keypoints.fit(data, settings.encoder_steps, rng)
    if settings.encoder == "contrastive":
        return LearnedStates.fit(data, settings.encoder_steps, rng)
    return StepScaled.fit(data)
