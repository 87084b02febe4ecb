"""How far a step goes, in units that make the coordinates of an observation comparable."""

from typing import Any

import numpy as np

from af_datasets.frames import Frames
from af_datasets.types import Array

_THUMBNAIL = 16
_SAMPLE = 20_000
_FAR = 5  # times the step that nine in ten stay within


def points(observations: Any) -> Array:
    """One vector a row. A frame's is a grey thumbnail."""
    if isinstance(observations, Frames) or observations.ndim == 4:
        down, across = (slice(None, None, max(side // _THUMBNAIL, 1)) for side in observations.shape[1:3])
        return np.array(
            [frame[down, across].mean(axis=2, dtype=np.float32).ravel() for frame in observations]
        )
    return np.asarray(observations).reshape(len(observations), -1)


def scales(observed: Array, is_picture: bool) -> Array:
    """For each coordinate, one over its spread. A switch counts for nothing: its every move is a leap."""
    if is_picture:
        return np.ones(observed.shape[1])
    with np.errstate(all="ignore"):
        sample = np.nan_to_num(observed[:: len(observed) // _SAMPLE + 1].astype(np.float64))
        inside = ((sample > sample.min(axis=0)) & (sample < sample.max(axis=0))).any(axis=0)
        return np.nan_to_num(inside / sample.std(axis=0), posinf=0)


def lengths(starts: Array, ends: Array, scale: Array) -> Array:
    with np.errstate(all="ignore"):
        moves = np.subtract(ends, starts, dtype=np.float64) * scale
        return np.nan_to_num(np.sqrt(np.einsum("ij,ij->i", moves, moves)))


def step_lengths(observations: Any, following: Any | None = None) -> Array:
    """From each row to its next observation, or else to the next row."""
    starts = points(observations)
    ends = np.roll(starts, -1, axis=0) if following is None else points(following)
    return lengths(starts, ends, scales(starts, observations.ndim == 4))


def ordinary(steps: Array, share: float = 0.5) -> float:
    """Of the steps that move at all."""
    return float(np.quantile(steps[steps > 0], share, method="lower")) if steps.any() else np.inf


def far(steps: Array) -> float:
    """The length beyond which a step is more likely a reset."""
    return _FAR * ordinary(steps, 0.9)
