"""An encoder for scenes of a few flat colours: the centre of each colour, found without any training.

InfoNCE keeps only as much as tells one frame from the others, which may be a target and not the arm.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from af_agents.common.checkpoint import storable
from af_agents.encoders.encode import Encoder, EncoderSettings
from af_agents.encoders.frame_stacks import history, places_and_moves, split_frames
from af_agents.errors import AgentError
from af_datasets.types import ActionFreeData, Array, Grounding, Observations

_SAMPLED_FRAMES = 200
_LEVELS = 32  # of each channel
_SAME_HUE = 0.2
_DARK = 48  # below this brightness, a colour fades to black
_RAREST = 1.0  # pixels a frame
_MOST_HUES = 16
_LEFT_OVER = 0.01  # the largest share of pixels that a palette may fail to match
_PRIOR = 0.1  # pixels at a colour's usual place, which stand in for it while it is hidden


def fit(
    data: ActionFreeData, settings: EncoderSettings, seed: int, grounding: Grounding
) -> tuple[Encoder, Array]:
    hues = palette_of(data) if data.observations.ndim == 4 else None
    if hues is None:
        raise AgentError("encoder=palette needs RGB frames of a few flat colours: use encoder=auto.")
    return ColourCentres.fit(data, hues, settings.frames)


def palette_of(data: ActionFreeData) -> Array | None:
    """The commonest hues, or None where a few do not cover the pictures."""
    frames = _sample(data)
    if frames.shape[-1] != 3 or frames.dtype != np.uint8:
        return None
    counts, hues = np.bincount(_codes(frames).ravel(), minlength=_LEVELS**3), _hues()
    chosen: list[Array] = []
    total = counts.sum()
    while len(chosen) < _MOST_HUES and counts.any():
        hue = hues[counts.argmax()]
        alike = np.linalg.norm(hues - hue, axis=1) < _SAME_HUE
        if counts[alike].sum() < _RAREST * len(frames):
            break
        chosen.append(hue)
        counts[alike] = 0
    return np.array(chosen) if len(chosen) > 1 and counts.sum() <= _LEFT_OVER * total else None


@storable
@dataclass(frozen=True)
class ColourCentres:
    hues: Array
    usual: Array  # each hue's mean place
    moving: Array  # which coordinates are kept
    stack: int
    frames: int

    @classmethod
    def fit(cls, data: ActionFreeData, hues: Array, frames: int) -> tuple["ColourCentres", Array]:
        """The encoder, and the dataset's latents."""
        sums = cls(hues, np.empty(0), np.empty(0), 1, 1)._sums(_sample(data))
        usual = sums[..., 1:].sum(axis=0) / sums[..., :1].sum(axis=0)
        spreads = _centres(sums, usual).std(axis=0)
        encoder = cls(hues, usual, spreads >= 0.02 * spreads.max(), data.frame_stack, frames)
        return encoder, places_and_moves(encoder._points(data.newest_frames)[history(data)], frames)

    def __call__(self, observations: Observations) -> Array:
        points = self._points(split_frames(observations, self.stack))
        return places_and_moves(points.reshape(len(observations), self.stack, -1), self.frames)

    @cached_property
    def _nearest_hue(self) -> Array:
        return np.linalg.norm(_hues()[:, None] - self.hues, axis=2).argmin(axis=1)

    def _points(self, frames: Iterable[Array]) -> Array:
        return _centres(self._sums(frames), self.usual)[:, self.moving]

    def _sums(self, frames: Iterable[Array]) -> Array:
        """By frame and hue: the pixels, and the sums of their rows and of their columns."""
        sums, weights = [], None
        for frame in frames:
            weights = weights or (None, *np.indices(frame.shape[:2], dtype=np.float64).reshape(2, -1))
            owners = self._nearest_hue[_codes(frame).ravel()]
            sums.append([np.bincount(owners, weight, len(self.hues)) for weight in weights])
        return np.array(sums).swapaxes(1, 2)


def _centres(sums: Array, usual: Array) -> Array:
    return ((sums[..., 1:] + _PRIOR * usual) / (sums[..., :1] + _PRIOR)).reshape(len(sums), -1)


def _sample(data: ActionFreeData) -> Array:
    return data.newest_frames[np.linspace(0, len(data.observations) - 1, _SAMPLED_FRAMES, dtype=int)]


def _codes(frames: Array) -> Array:
    levels = (frames // (256 // _LEVELS)).astype(np.uint16)
    return (levels[..., 0] * _LEVELS + levels[..., 1]) * _LEVELS + levels[..., 2]


def _hues() -> Array:
    """Of every code: its colour at full brightness, so that shading does not split an object."""
    colours = np.indices((_LEVELS,) * 3).reshape(3, -1).T * (256 // _LEVELS)
    return colours / np.maximum(colours.max(axis=1, keepdims=True), _DARK)
