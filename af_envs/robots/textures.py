"""The pictures that the textured look wraps around its shapes. They are the same in every episode."""

import numpy as np

from af_envs.arrays import Array
from af_envs.backgrounds import noise
from af_envs.palette import Colour

_SIDE = 128


def _noise(cells: tuple[int, int], octaves: int, roughness: float = 0.7, side: int = _SIDE) -> Array:
    return noise.fractal(np.random.default_rng(cells), side, cells, octaves, roughness)


def grain() -> Array:
    """Light greys, which leave a limb its colour."""
    return noise.tint(_noise((3, 3), 3), noise.ramp(((185, 185, 185), (255, 255, 255), (255, 255, 255))))


def slate() -> Array:
    """Four by four tiles."""
    shades = np.random.default_rng(0).random((4, 4)).repeat(_SIDE // 4, 0).repeat(_SIDE // 4, 1)
    values = 0.25 + 0.5 * _noise((6, 6), 4) + 0.25 * shades
    values[:: _SIDE // 4] = values[:, :: _SIDE // 4] = 0
    return noise.tint(values, noise.ramp(((24, 26, 30), (66, 72, 80), (112, 116, 120))))


def planks() -> Array:
    shades = np.random.default_rng(0).random((4, 1)).repeat(_SIDE // 4, 0)
    values = 0.15 + 0.6 * _noise((16, 2), 3) + 0.25 * shades
    values[:: _SIDE // 4] = 0
    return noise.tint(values, noise.ramp(((36, 26, 20), (86, 62, 42), (134, 104, 72))))


def track(colours: tuple[Colour, ...]) -> Array:
    """Rough slabs side by side, one in each colour."""
    slabs = np.array(colours).repeat(_SIDE // len(colours), 0)
    return (slabs * (0.6 + 0.55 * _noise((8, 8), 3))[..., None]).astype(np.uint8)


def landscape() -> Array:
    """A side of the skybox: clouds over two ranges of hills. The horizon is halfway down."""
    side = 4 * _SIDE
    clouds = noise.ramp(((52, 92, 150), (66, 110, 166), (92, 128, 174), (164, 174, 192)))
    picture = noise.tint(_noise((24, 10), 4, 0.55, side), clouds)
    depth, woods = np.arange(side)[:, None] / side, _noise((40, 40), 3, 0.8, side)
    for cells, height, colours in (
        (14, 0.47, ((54, 70, 92), (80, 96, 116))),
        (9, 0.51, ((20, 40, 28), (66, 92, 52))),
    ):
        below = depth > height + 0.06 * _noise((1, cells), 4, 0.5, side)[0]
        picture[below] = noise.tint(woods, noise.ramp(colours))[below]
    return picture
