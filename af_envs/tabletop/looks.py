"""How the table looks: in all episodes of an instance, and in one episode under distractors."""

import math
from dataclasses import dataclass, field

import numpy as np

from af_envs.arrays import Array
from af_envs.backgrounds.clutter import Clutter
from af_envs.instances.hues import vivid

COLOURS = {
    "shell": (0.93, 0.93, 0.95),
    "joint": (0.2, 0.22, 0.27),
    "palm": (0.15, 0.42, 0.95),
    "finger": (1.0, 0.9, 0.12),
    "cube0": (0.92, 0.12, 0.12),
    "cube1": (0.65, 0.2, 0.9),
    "pad": (0.12, 0.72, 0.3),
}

_GREYS = 2  # of these come first, and have no hue to change
_ORBIT = 0.35  # radians to either side

# The largest changes, at full strength.
_RECOLOURING = 0.4  # of each channel
_DIMMING = 0.4  # of the light's strength, either way
_SUN_SHIFT = 0.8  # of each horizontal part of the light's direction
_EYE_SHIFT = 0.08  # metres along each axis
_AIM_SHIFT = 0.025  # of the point that the camera looks at


@dataclass(frozen=True)
class Look:
    """The defaults are the plain look."""

    colours: Array = field(default_factory=lambda: np.array(list(COLOURS.values())))
    brightness: float = 1.0
    sun: Array = field(default_factory=lambda: np.array([0.45, 0.55, -1.0]))
    eye: Array = field(default_factory=lambda: np.array([0.0, -0.66, 0.84]))
    aim: Array = field(default_factory=lambda: np.array([-0.01, 0.06, 0.105]))
    clutter: Clutter | None = None
    opacity: float = 0.0  # of the clutter, over the table and the wall


def base_look(seed: int | None) -> Look:
    """A seed deals evenly spaced hues to the coloured things, and moves the camera round the table."""
    plain = Look()
    if seed is None:
        return plain
    rng, colours = np.random.default_rng([seed, 3]), plain.colours
    count = len(COLOURS) - _GREYS
    colours[_GREYS:] = vivid(rng.random() + rng.permutation(count) / count)
    turn, (x, y, z) = _ORBIT * rng.uniform(-1, 1), plain.eye - plain.aim
    cos, sin = math.cos(turn), math.sin(turn)
    return Look(colours=colours, eye=plain.aim + np.array([cos * x - sin * y, sin * x + cos * y, z]))


def drawn_look(plain: Look, strength: float, rng: np.random.Generator) -> Look:
    """The clutter hides the table from a strength of one half."""

    def shifted(value: Array, largest: float | Array) -> Array:
        return value + strength * largest * rng.uniform(-1, 1, value.shape)

    return Look(
        colours=shifted(plain.colours, _RECOLOURING).clip(0.1, 1),
        brightness=float(shifted(np.array(plain.brightness), _DIMMING)),
        sun=shifted(plain.sun, np.array([_SUN_SHIFT, _SUN_SHIFT, 0])),
        eye=shifted(plain.eye, _EYE_SHIFT),
        aim=shifted(plain.aim, _AIM_SHIFT),
        clutter=Clutter(rng),
        opacity=min(2 * strength, 1.0),
    )
