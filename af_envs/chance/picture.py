"""Draws a map from above, in tiles that are lit from the top left. It needs no OpenGL."""

import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.chance.rules import CONVEYORS, ICE, LAWN, SURFACES

KEY = (250, 200, 20)
_SURFACES = (
    *((170, 215, 240), (200, 160, 110), (200, 185, 240), (170, 185, 110)),
    *((150, 230, 215), (215, 150, 150), (130, 170, 235), (160, 130, 100)),
)
_COLOURS = {
    "#": palette.WALL,
    "G": palette.GOAL,
    "X": (20, 10, 35),
    "K": KEY,
    "D": (190, 110, 10),
    LAWN: (185, 220, 165),
    **dict(zip(SURFACES, _SURFACES, strict=True)),
    # A square may be one pixel, so the shade shows the direction too.
    **{belt: (grey,) * 3 for belt, grey in zip(CONVEYORS, (110, 135, 160, 185), strict=True)},
}
_SMALLEST_PATTERN = 3


def picture_of(signs: Array, cell: int) -> Array:
    """With `cell` pixels to a square."""
    known, which = np.unique(signs, return_inverse=True)
    tiles = np.array([_tile(sign, cell) for sign in known])[which.reshape(signs.shape)]
    return tiles.swapaxes(1, 2).reshape(len(signs) * cell, -1, 3)


def _tile(sign: str, cell: int) -> Array:
    down, across = np.indices((cell, cell)) * 2 + 1 - cell  # from the centre, in half pixels
    light: Array = np.zeros((cell, cell))
    if cell >= _SMALLEST_PATTERN:
        if sign == "#":
            light = -12.0 * (down + across) / cell
        elif sign in CONVEYORS:
            ahead, aside = ((-down, across), (across, down), (down, across), (-across, down))[
                CONVEYORS.index(sign)
            ]
            light = -70.0 * (np.abs(ahead + np.abs(aside) - cell // 3) <= cell // 4 + 1)
        elif sign in SURFACES:
            light = 25.0 * ((down + across) % cell < 2) if sign in ICE else -30.0 * (down % cell < 2)
    return (np.array(_COLOURS.get(sign, palette.FLOOR)) + light[..., None]).clip(0, 255).astype(np.uint8)
