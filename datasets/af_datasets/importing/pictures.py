"""Frames in the form that a dataset stores: height, width and channel, in 8 bits."""

from typing import Any

import numpy as np
from PIL import Image

from af_datasets.frames import Frames
from af_datasets.importing.logs import Log, Request
from af_datasets.types import Array

_MOST_CHANNELS = 16


def as_frames(values: Any, log: Log, request: Request) -> Any:
    """Anything but an array of frames comes back as it is, and so do frames that fit their environment."""
    if isinstance(values, Frames) or values.dtype != np.uint8 or values.ndim not in (4, 5):
        return values
    shape, has_own_env = values.shape[1:], log.env_spec and request.observation_shape is None
    if shape != request.observation_shape and not has_own_env:
        if _is_channel_first(shape[-3:]):
            values = np.moveaxis(values, -3, -1)
        if values.ndim == 5 and values.shape[-1] in (1, 3):  # a stack, oldest first
            values = np.moveaxis(values, 1, 3).reshape(len(values), *values.shape[2:4], -1)
        if values.shape[1:] != shape:
            log.note(f"Frames of shape {shape} were turned to {values.shape[1:]}: height, width and channel.")
    if request.image_size and values.ndim == 4:
        return np.array([resized(frame, request) for frame in values])
    return values


def _is_channel_first(shape: tuple[int, ...]) -> bool:
    first, height, width = shape
    is_few = first in (1, 3, 4) or (first <= _MOST_CHANNELS and height == width)
    return is_few and max(first, 4) < min(height, width)


def resized(frame: Array, request: Request) -> Array:
    if not (side := request.image_size):
        return frame
    request.used.add("image_size")
    pictures = [frame] if frame.shape[2] == 3 else np.moveaxis(frame, 2, 0)
    smaller = (Image.fromarray(one).resize((side, side), Image.Resampling.BOX) for one in pictures)
    return np.dstack([np.asarray(one) for one in smaller])
