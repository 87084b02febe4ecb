"""Other colours, as RGB from 0 to 1."""

import colorsys
from collections.abc import Iterable

import numpy as np

from af_envs.arrays import Array


def vivid(hues: Iterable[float], saturation: float = 0.87, value: float = 0.93) -> Array:
    """A hue is a share of the colour wheel."""
    return np.array([colorsys.hsv_to_rgb(hue % 1, saturation, value) for hue in hues])


def turned(colours: Array, turn: float) -> Array:
    """All turn alike round the colour wheel, so they stay as easy to tell apart."""
    described = (colorsys.rgb_to_hsv(*colour) for colour in colours.tolist())
    return np.reshape([colorsys.hsv_to_rgb((hue + turn) % 1, *rest) for hue, *rest in described], (-1, 3))
