"""What the `background` option may name, and the background that each episode then gets."""

import os
from collections.abc import Callable
from typing import Protocol

import numpy as np

from af_envs.arrays import Array
from af_envs.backgrounds.folders import anchored
from af_envs.backgrounds.from_files import Album
from af_envs.backgrounds.procedural import Nature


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
