"""The trained encoders: an MLP for state vectors, and keypoints for frames."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from af_agents.common.checkpoint import storable
from af_agents.encoders.encode import Encoder, EncoderSettings, as_vectors
from af_agents.encoders.keypoints import Keypoints
from af_agents.encoders.objectives import train
from af_agents.errors import AgentError
from af_agents.training.context import seeded
from af_agents.training.networks import MLP, Net, spread_of, tensor
from af_datasets.types import ActionFreeData, Array, Observations


def fit(data: ActionFreeData, settings: EncoderSettings, seed: int) -> tuple[Encoder, Array]:
    # A random stream of its own, so that the later stages are the same with and without the cache.
    with seeded(seed) as rng:
        if data.observations.ndim == 4:
            return Keypoints.fit(data, settings, rng)
        encoder = LearnedStates.fit(data, settings)
    return encoder, encoder(data.observations)


@storable
@dataclass(frozen=True)
class LearnedStates:
    """State vectors through a network."""

    network: MLP

    @classmethod
    def fit(cls, data: ActionFreeData, settings: EncoderSettings) -> "LearnedStates":
        if settings.encoder == "recurrent":
            raise AgentError("encoder=recurrent reads clips of frames, and this dataset holds state vectors.")
        states = as_vectors(data.observations)
        net, mean, spread = Net(states, outputs=states.shape[1]), states.mean(axis=0), spread_of(states)

        def likeness_at(rows: Array) -> Tensor:
            return tensor((states[rows] - mean) / spread)

        train(net, lambda rows: net(tensor(states[rows])), likeness_at, data, settings, 3e-3)
        return cls(net.frozen())

    def __call__(self, observations: Observations) -> Array:
        # Rounding differs from row to row of a batch, and equal states must get equal latents.
        distinct, inverse = np.unique(as_vectors(observations), axis=0, return_inverse=True)
        return self.network(distinct).astype(np.float64)[inverse]
