"""From the points of single frames to the latent of a stack."""

from collections.abc import Iterator

import numpy as np

from af_datasets.types import ActionFreeData, Array, Observations


def history(data: ActionFreeData) -> Array:
    """For each row, the rows of its stack's frames. An episode's first frame stands in for earlier ones."""
    firsts = data.first_rows
    return np.maximum(np.arange(len(firsts))[:, None] + np.arange(1 - data.frame_stack, 1), firsts[:, None])


def split_frames(observations: Observations, stack: int) -> Iterator[Array]:
    return (frame for frames in observations for frame in np.split(frames, stack, axis=2))


def places_and_moves(clips: Array, frames: int) -> Array:
    """Where the points are, and how they moved over the latest `frames`."""
    return np.hstack([clips[:, -1], np.diff(clips[:, -frames:], axis=1).reshape(len(clips), -1)])
