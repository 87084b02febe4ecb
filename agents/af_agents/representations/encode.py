"""Encode: picks the encoder that the settings name, and trains it once for a dataset and a seed."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from filelock import FileLock
from torch import Tensor

from af_agents.checkpoint import read_checkpoint, write_checkpoint
from af_agents.errors import AgentError, require_rewards
from af_agents.networks import MLP, Net, spread_of, tensor
from af_agents.representations.keypoints import Keypoints
from af_agents.representations.objectives import train
from af_agents.representations.palette import ColourCentres, palette_of
from af_agents.representations.scaling import StepScaled, as_vectors
from af_agents.settings import EncoderSettings
from af_agents.storable import storable
from af_agents.training.devices import seeded
from af_agents.training.options import current_options
from af_datasets.types import ActionFreeData, Array, Observations


class Encoder(Protocol):
    def __call__(self, observations: Observations) -> Array: ...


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


def encoded(data: ActionFreeData, settings: EncoderSettings, seed: int) -> tuple[Encoder, Array]:
    """The encoder, and a latent for each row of the observations."""
    if settings.encoder == "bisimulation":
        require_rewards("encoder=bisimulation", data.has_rewards)
    if settings.encoder == "auto":
        if data.observations.ndim < 4:
            scaled = StepScaled.fit(data)
            return scaled, scaled(data.observations)
        flat = data.frame_stack > 1 and palette_of(data) is not None
        settings = settings.model_copy(update={"encoder": "palette" if flat else "contrastive"})
    folder = current_options().encoders
    if folder is None:
        return _trained(data, settings, seed)
    key = settings.model_dump_json(include=set(EncoderSettings.model_fields))
    path = folder / f"seed-{seed}.{hashlib.sha256(key.encode()).hexdigest()[:12]}.safetensors"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with suppress(AgentError):
            encoder, latents, seconds = read_checkpoint(path)[2]
            current_options().seconds_saved.append(seconds)
            return encoder, latents
        started = time.perf_counter()
        encoder, latents = _trained(data, settings, seed)
        write_checkpoint(path, "encoder", {}, [encoder, latents, time.perf_counter() - started])
    return encoder, latents


def _trained(data: ActionFreeData, settings: EncoderSettings, seed: int) -> tuple[Encoder, Array]:
    if settings.encoder == "palette":
        hues = palette_of(data) if data.observations.ndim == 4 else None
        if hues is None:
            raise AgentError(
                "encoder=palette needs RGB frames of a few flat colours: use encoder=contrastive."
            )
        return ColourCentres.fit(data, hues, settings.frames)
    # A random stream of its own, so that the later stages are the same with and without the cache.
    with seeded(seed) as rng:
        if data.observations.ndim == 4:
            return Keypoints.fit(data, settings, rng)
        encoder = LearnedStates.fit(data, settings)
    return encoder, encoder(data.observations)
