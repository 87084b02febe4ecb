"""The smooth background that the `distraction` option brings."""

import numpy as np

from af_envs.arrays import Array

_CELLS = (4, 9)  # across the picture, for coarse and for fine blotches
_CONTRASTS = (40.0, 18.0)  # of each, as the spread of a colour channel
_FASTEST = 0.02  # of the picture's side, in a step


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
