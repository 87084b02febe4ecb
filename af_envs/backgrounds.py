"""Pictures that move behind a scene."""

import os
from collections.abc import Callable
from typing import Protocol

import numpy as np

from af_envs.album import Album
from af_envs.arrays import Array
from af_envs.background_files import anchored
from af_envs.nature import Nature
from af_envs.palette import Colour

_CELLS = (4, 9)  # across the picture, for coarse and for fine blotches
_CONTRASTS = (40.0, 18.0)  # of each, as the spread of a colour channel
_FASTEST = 0.02  # of the picture's side, in a step


class Background(Protocol):
    """One episode's background."""

    def picture(self, time: float, size: int) -> Array: ...


def source(background: str | os.PathLike[str]) -> Callable[[np.random.Generator, bool], Background]:
    """What draws each episode's background, given whether the episode is one of evaluation."""
    if not isinstance(background, str | os.PathLike) or background == "":
        raise ValueError(f"background must be 'procedural', a folder's path or None, not {background!r}")
    return _procedural if background == "procedural" else Album(background)


def storable(background: str | os.PathLike[str]) -> str:
    """The option as text that means the same in another process and working directory."""
    return "procedural" if background == "procedural" else anchored(background)


def _procedural(rng: np.random.Generator, evaluating: bool) -> Background:
    """Every seed gives a new one, so none needs holding out."""
    return Nature(rng)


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


class Blotches:
    """Two layers of smooth coloured noise, each drifting its own way."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._colour = rng.uniform(120, 190, 3)
        self._layers = [rng.normal(0, c, (3, n, n)) for n, c in zip(_CELLS, _CONTRASTS, strict=True)]
        self._drifts = rng.uniform(-_FASTEST, _FASTEST, (len(_CELLS), 2))

    def picture(self, time: float, size: int) -> Array:
        total = self._colour[:, None, None]
        for layer, drift in zip(self._layers, self._drifts, strict=True):
            down, across = (_blend(layer.shape[1], size, speed * time) for speed in drift)
            total = total + down @ layer @ across.T
        return total.transpose(1, 2, 0).clip(0, 255).astype(np.uint8)


def _blend(cells: int, size: int, shift: float) -> Array:
    """The weight of each cell in each pixel, along one axis that wraps around."""
    offsets = (np.arange(size)[:, None] / size + shift) * cells - np.arange(cells)
    nearness = (1 - np.abs((offsets + cells / 2) % cells - cells / 2)).clip(0)
    return nearness**2 * (3 - 2 * nearness)
