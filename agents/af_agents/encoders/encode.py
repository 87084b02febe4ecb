"""Picks the encoder that the settings name, and fits it once for a dataset and a seed."""

import hashlib
import importlib
import time
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Literal, Protocol

import numpy as np
from filelock import FileLock
from pydantic import Field

from af_agents.common.baseline import Settings
from af_agents.common.checkpoint import Checkpoint, storable, write_checkpoint
from af_agents.errors import AgentError, require_rewards
from af_agents.training.context import current_options
from af_datasets.types import ActionFreeData, Array, Observations

# Each module has `fit(data, settings, seed)`, which gives what `encoded` does. It is imported when it is
# asked for, so an agent on plain states needs none of them.
_MODULES = {
    "palette": "colour_centroids",
    "contrastive": "learned",
    "forward": "learned",
    "autoencoder": "learned",
    "bisimulation": "learned",
    "recurrent": "learned",
}


class EncoderSettings(Settings):
    encoder: Literal[
        "auto", "palette", "contrastive", "forward", "autoencoder", "bisimulation", "recurrent"
    ] = "auto"
    encoder_steps: int = Field(default=400, ge=1)
    keypoints: int = Field(default=8, ge=1)
    frames: int = Field(default=3, ge=1)
    axes: int | None = Field(default=None, ge=1)


class Encoder(Protocol):
    def __call__(self, observations: Observations) -> Array: ...


@storable
@dataclass(frozen=True)
class StepScaled:
    """State vectors as they are, each coordinate in units of its longest ordinary step."""

    scale: Array

    @classmethod
    def fit(cls, data: ActionFreeData) -> "StepScaled":
        states = as_vectors(data.observations)
        changes = np.abs(states[data.rows + 1] - states[data.rows]).T
        return cls(np.array([np.quantile(c[c > 0], 0.99) if c.any() else 1.0 for c in changes]))

    def __call__(self, observations: Observations) -> Array:
        return as_vectors(observations) / self.scale


def as_vectors(observations: Observations) -> Array:
    return np.asarray(observations, dtype=np.float64).reshape(len(observations), -1)


def encoded(data: ActionFreeData, settings: EncoderSettings, seed: int) -> tuple[Encoder, Array]:
    """The encoder, and a latent for each row of the observations."""
    if settings.encoder == "bisimulation":
        require_rewards("encoder=bisimulation", data.has_rewards)
    if settings.encoder != "auto":
        return _cached(data, settings, seed)
    if data.observations.ndim < 4:
        scaled = StepScaled.fit(data)
        return scaled, scaled(data.observations)
    if data.frame_stack > 1:
        with suppress(AgentError):  # the frames are not of a few flat colours
            return _cached(data, settings.model_copy(update={"encoder": "palette"}), seed)
    return _cached(data, settings.model_copy(update={"encoder": "contrastive"}), seed)


def import_encoders() -> None:
    """Makes their classes known, since a checkpoint may hold any of them."""
    for encoder in _MODULES:
        _module(encoder)


def _module(encoder: str) -> ModuleType:
    return importlib.import_module(f"af_agents.encoders.{_MODULES[encoder]}")


def _cached(data: ActionFreeData, settings: EncoderSettings, seed: int) -> tuple[Encoder, Array]:
    fit, folder = _module(settings.encoder).fit, current_options().encoders
    if folder is None:
        return fit(data, settings, seed)
    key = settings.model_dump_json(include=set(EncoderSettings.model_fields))
    path = folder / f"seed-{seed}.{hashlib.sha256(key.encode()).hexdigest()[:12]}.safetensors"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with suppress(AgentError):
            encoder, latents, seconds = Checkpoint(path).state()
            current_options().seconds_saved.append(seconds)
            return encoder, latents
        started = time.perf_counter()
        encoder, latents = fit(data, settings, seed)
        write_checkpoint(path, "encoder", {}, [encoder, latents, time.perf_counter() - started])
    return encoder, latents
