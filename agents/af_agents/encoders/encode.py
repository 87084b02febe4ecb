"""Picks the encoder that the settings name, and fits it once for a dataset and a seed."""

import hashlib
import importlib
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol

import numpy as np
from filelock import FileLock
from pydantic import Field, field_validator

from af_agents.common.baseline import Count, Settings, applying
from af_agents.common.checkpoint import Checkpoint, storable, write_checkpoint
from af_agents.errors import AgentError, NotIdentifiableWarning, require_rewards, warn_unused
from af_agents.training.context import current_options
from af_datasets.types import ActionFreeData, Array, Grounding, Observations

# Each module has `fit(data, settings, seed, grounding)`, which gives what `encoded` does. It is imported
# when it is asked for, so an agent on plain states needs none of them.
_MODULES = {
    "auto": "deep",
    "redraw": "deep",
    "augmented": "deep",
    "palette": "colour_centroids",
    "contrastive": "learned",
    "forward": "learned",
    "autoencoder": "learned",
    "bisimulation": "learned",
    "recurrent": "learned",
    "inverse": "learned",
    "demonstrator": "demonstrator",
}

_SUPERVISED = ("auto", "augmented", "inverse")

KEYPOINTS, ENCODER_STEPS = 16, 600  # of the small encoders
_WIDEST_CODE = 64


class EncoderSettings(Settings):
    encoder: str = "auto"
    encoder_steps: Count = None
    keypoints: Count = None
    frames: int = Field(default=2, ge=1)
    axes: Count = None

    @field_validator("encoder")
    @classmethod
    def _is_known(cls, name: str) -> str:
        module, _, function = name.partition(":")
        if name in _MODULES or all(part.isidentifier() for part in (*module.split("."), function)):
            return name
        raise ValueError(
            f"it is one of {', '.join(_MODULES)}, or a network of yours as package.module:function"
        )

    @property
    def has_own_encoder(self) -> bool:
        return self.encoder not in _MODULES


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


@storable
@dataclass(frozen=True)
class Categories:
    """A code for each value of a `Discrete` observation, about equally far from every other."""

    values: Array  # those in the data, sorted
    codes: Array  # one row more, for any other value

    @classmethod
    def fit(cls, data: ActionFreeData) -> "Categories":
        values, firsts = np.unique(data.observations, return_index=True)
        count = len(values)
        if count <= _WIDEST_CODE:
            codes = np.eye(count)
        else:
            codes = np.random.default_rng(0).normal(size=(count, _WIDEST_CODE)) / np.sqrt(_WIDEST_CODE)
        # Dealt in order of appearance, so that how the categories are numbered changes nothing.
        return cls(values, np.vstack([codes[firsts.argsort().argsort()], np.zeros(codes.shape[1])]))

    def __call__(self, observations: Observations) -> Array:
        places = self.values.searchsorted(observations).clip(max=len(self.values) - 1)
        return self.codes[np.where(self.values[places] == observations, places, -1)]


def is_categorical(data: ActionFreeData) -> bool:
    """A `Discrete` observation is stored as one bare integer. A `Box` has an axis of its own."""
    return data.observations.ndim == 1 and data.observations.dtype.kind in "iu"


def as_vectors(observations: Observations) -> Array:
    return np.asarray(observations, dtype=np.float64).reshape(len(observations), -1)


def encoded(
    data: ActionFreeData,
    settings: EncoderSettings,
    seed: int,
    grounding: Grounding | None = None,
    for_graph: bool = False,
) -> tuple[Encoder, Array]:
    """The encoder, and a latent for each row of the observations.

    A graph's nodes can cover only a latent of few axes, so its default is a small encoder.
    """
    kind, grounding = settings.encoder, grounding or Grounding.absent(data)
    if is_categorical(data) or (kind == "auto" and data.observations.ndim < 4):
        if kind != "auto":
            warn_unused("encoder", kind, "a Discrete observation is read as a category")
        plain = Categories.fit(data) if is_categorical(data) else StepScaled.fit(data)
        return plain, plain(data.observations)
    if settings.has_own_encoder:
        return _module("pretrained").fit(data, settings, seed, grounding)
    if _MODULES[kind] == "deep" and data.observations.ndim < 4:
        raise AgentError(f"encoder={kind} reads frames, and this dataset holds state vectors.")
    if kind == "bisimulation":
        require_rewards("encoder=bisimulation", data.has_rewards)
    if kind == "auto" and for_graph:
        kind = "inverse" if grounding.labels_offered else "contrastive"
    elif kind == "auto" and not grounding.labels_offered:
        kind = "redraw"
    encoder, latents = _cached(data, settings.model_copy(update={"encoder": kind}), seed, grounding)
    if encoder is not None:
        return encoder, latents
    warnings.warn(
        "The demonstrator ids carry no signal: nothing in the observations moves differently under different "
        "demonstrators. encoder=demonstrator gives way to encoder=auto.",
        NotIdentifiableWarning,
        stacklevel=2,
    )
    return encoded(data, settings.model_copy(update={"encoder": "auto"}), seed, grounding, for_graph)


def may_see_labels(data: ActionFreeData, settings: EncoderSettings) -> bool:
    """Whether the encoder may train on labels. It then leaves out the first of their folds."""
    of_frames = data.observations.ndim == 4 and settings.encoder in (*_SUPERVISED, "demonstrator")
    return of_frames or settings.encoder == "inverse"


def encoder_applicable(data: ActionFreeData, settings: EncoderSettings) -> dict[str, bool]:
    kind, frames = settings.encoder, data.observations.ndim == 4
    if settings.has_own_encoder:
        return applying(EncoderSettings, encoder_steps=False, keypoints=False, frames=data.frame_stack > 1)
    keypoints = frames and kind != "palette"
    trained_on_states = not (frames or is_categorical(data) or kind in ("auto", "demonstrator"))
    return applying(
        EncoderSettings,
        encoder_steps=keypoints or trained_on_states,
        keypoints=keypoints,
        axes=keypoints and kind != "recurrent",
        frames=frames and kind != "recurrent" and (data.frame_stack > 1 or kind == "palette"),
    )


def import_encoders() -> None:
    """Makes their classes known, since a checkpoint may hold any of them."""
    for name in {*_MODULES.values(), "pretrained"}:
        _module(name)


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"af_agents.encoders.{name}")


def _cached(
    data: ActionFreeData, settings: EncoderSettings, seed: int, grounding: Grounding
) -> tuple[Encoder | None, Array]:
    key = settings.model_dump_json(include=set(EncoderSettings.model_fields)).encode()
    if settings.encoder in _SUPERVISED:
        key += grounding.labels.transitions.tobytes() + grounding.labels.actions.tobytes()
    module = _module(_MODULES[settings.encoder])  # before the cache is read, which needs its classes
    encoder, latents = cached(data, seed, key, lambda: module.fit(data, settings, seed, grounding))
    return encoder, latents


def cached(data: ActionFreeData, seed: int, key: bytes, fit: Callable[[], Sequence[Any]]) -> Sequence[Any]:
    """The storable parts that `fit` gives, which later runs share. `key` holds all else that decides them."""
    if (folder := current_options().encoders) is None:
        return fit()
    # An agent may study a part of the dataset only, and a fork may have changed it.
    digest = hashlib.sha256(key)
    for part in (data.episode_bounds, data.demonstrator_ids, data.rewards, data.observations):
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else b"")
    path = folder / f"seed-{seed}.{digest.hexdigest()[:12]}.safetensors"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with suppress(AgentError):
            *kept, seconds = Checkpoint(path).state()
            current_options().seconds_saved.append(seconds)
            return kept
        started = time.perf_counter()
        parts = fit()
        write_checkpoint(path, "encoder", {}, [*parts, time.perf_counter() - started])
    return parts
