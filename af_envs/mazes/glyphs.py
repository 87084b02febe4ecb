"""Draws the balls of Decoys as antialiased shapes. It needs no OpenGL."""

from collections.abc import Callable

import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.instances.hues import vivid
from af_envs.mazes.layout import Layout

_RADIUS = 0.9  # of a shape, and the width of the border that keeps it in the picture
_LARGEST_TINT = 40
_SAMPLES = 3  # along each side of a pixel

# Whether a point, in radii from the centre, lies within a ring, and within a plus. Their areas are alike.
_SHAPES: tuple[Callable[[Array, Array], Array], ...] = (
    lambda u, v: abs(np.hypot(u, v) - 0.8) < 0.2,
    lambda u, v: (np.minimum(abs(u), abs(v)) < 0.3) & (np.maximum(abs(u), abs(v)) < 1),
)


class GlyphPainter:
    def __init__(self, layout: Layout, balls: int, rng: np.random.Generator) -> None:
        """Each hue goes to one ring and one plus, so a ball is known only by both. The agent's is first."""
        numbers, hues = np.arange(balls), -(-balls // 2)
        self._shapes = (numbers + rng.integers(2)) % 2
        self._colours = 255 * vivid(rng.random() + numbers // 2 / hues, saturation=0.75, value=0.95)
        self._layout, self._view = layout, layout.size.max() + 2 * _RADIUS
        self._floors: dict[int, tuple[Array, Array]] = {}

    def draw(self, places: Array, tints: Array, background: Array) -> Array:
        """`tints` shift each channel of each ball's colour, from -1 to 1."""
        size, colours = len(background), (self._colours + _LARGEST_TINT * tints).clip(0, 255)
        fixtures, clearness = self._floor(size)
        frame = fixtures + clearness * background
        across, up = self._samples(size)
        # From the top down, since a ball that always lay uppermost would give itself away.
        for ball in np.argsort(-places[:, 1], kind="stable"):
            (x, y), colour = places[ball], colours[ball]
            u, v = (across - x) / _RADIUS, (up - y) / _RADIUS
            columns, rows = (np.flatnonzero((abs(own) < 1).any(axis=1)) for own in (u, v))
            if not (len(columns) and len(rows)):  # on a large map, it can fall between two samples
                continue
            within = _SHAPES[self._shapes[ball]](u[columns], v[rows, :, None, None])
            patch = frame[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            patch += within.mean(axis=(1, 3))[..., None] * (colour - patch)
        return frame.round().astype(np.uint8)

    def _samples(self, size: int) -> tuple[Array, Array]:
        """The x of each column's samples, and the y of each row's."""
        ticks = self._view * ((np.arange(size * _SAMPLES) + 0.5) / (size * _SAMPLES) - 0.5)
        x, y = self._layout.size / 2
        return (x + ticks).reshape(size, -1), (y - ticks).reshape(size, -1)

    def _floor(self, size: int) -> tuple[Array, Array]:
        """The walls and the goal, multiplied by how much of each pixel they cover, and what is left clear."""
        if size not in self._floors:
            across, up = self._samples(size)
            walls, goals = np.zeros((2, size, size, 1))
            for row, heights in enumerate(up):
                points = np.stack(np.broadcast_arrays(across[..., None], heights), axis=-1)
                solid = self._layout.in_wall(points)
                walls[row, :, 0] = solid.mean(axis=(1, 2))
                goals[row, :, 0] = (self._layout.on_goal(points) & ~solid).mean(axis=(1, 2))
            self._floors[size] = walls * palette.WALL + goals * palette.GOAL, 1 - walls - goals
        return self._floors[size]
