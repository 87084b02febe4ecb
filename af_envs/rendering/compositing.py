"""Puts a background behind a frame, in place of its backdrop's colours."""

import numpy as np

from af_envs.arrays import Array
from af_envs.palette import Colour


def where(frame: Array, colour: Colour) -> Array:
    """The pixels of one colour."""
    return (frame[..., 0] == colour[0]) & (frame[..., 1] == colour[1]) & (frame[..., 2] == colour[2])


def replace(frame: Array, backdrop: tuple[Colour, ...], behind: Array | None) -> Array:
    """The backdrop's first colour gives way. The others turn half clear, so that ice stays unlike floor."""
    if behind is None:
        return frame
    picture = _overlaid(frame, backdrop[0], behind, frame)
    for colour in backdrop[1:]:
        picture = _overlaid(frame, colour, behind // 2 + frame // 2, picture)
    return picture


def _overlaid(frame: Array, colour: Colour, over: Array, under: Array) -> Array:
    """Arithmetic on whole rows is several times faster than `np.where` with a broadcast mask."""
    return under + np.dstack([where(frame, colour)] * 3) * (over - under)
