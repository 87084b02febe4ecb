"""Draws the table in layers, so that each step renders only what moves.

Shadow maps and multisampling are slow in a software renderer. Here a shadow is a copy of a shape that is
flattened onto the table, and each layer is rendered at twice the size and averaged.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from af_envs.arrays import Array
from af_envs.physics import mujoco
from af_envs.rendering.camera import Camera
from af_envs.tabletop.looks import COLOURS, Look
from af_envs.tabletop.scenery import MOVING, PAD, ROOM, SHADOW, SHADOW_RED, drawn_model

_OVERSAMPLING = 2
_SLICES = 16  # around a cylinder
_FLATNESS = 1e-3  # what is left of a shadow's height
_AMBIENT, _HEADLIGHT, _SUN = 0.5, 0.2, 0.45
# By a pixel's red, how much of the layer below shows, of 255: all in the void, and a part in a shadow.
# The lights add to a shadow's colour, but leave it below the darkest red of a body.
_CLEARNESS = [255, *[135] * (3 * SHADOW_RED), *[0] * (255 - 3 * SHADOW_RED)]


class _Layer(NamedTuple):
    colour: Array  # already multiplied by its coverage
    clearness: Array

    def over(self, below: Array) -> Array:
        shining = below.astype(np.uint16) * self.clearness // 255
        return np.minimum(shining + self.colour, 255).astype(np.uint8)


class Studio:
    def __init__(self, cubes: int, look: Look) -> None:
        self._model = model = drawn_model(cubes)
        self.camera = Camera(model, "observer")
        model.vis.quality.numslices = _SLICES
        self._shadows = np.array([n for n in range(model.ngeom) if model.geom(n).name.endswith(SHADOW)])
        self.dress(look)

    def dress(self, look: Look) -> None:
        model, self._look = self._model, look
        for name, colour in zip(COLOURS, look.colours, strict=True):
            model.material(name).rgba[:3] = colour
        model.vis.headlight.ambient[:] = _AMBIENT * look.brightness
        model.vis.headlight.diffuse[:] = _HEADLIGHT * look.brightness
        model.light_diffuse[0], model.light_dir[0] = _SUN * look.brightness, _unit(look.sun)
        back = _unit(look.eye - look.aim)
        right = _unit(np.cross([0, 0, 1], back))
        model.cam_pos[0] = look.eye
        mujoco.mju_mat2Quat(model.cam_quat[0], np.column_stack([right, np.cross(back, right), back]).ravel())
        # By size, what stays still during an episode.
        self._rooms: dict[int, Array] = {}
        self._pads: dict[int, tuple[tuple[float, ...], _Layer, Array | None]] = {}

    def draw(
        self, qpos: Array, pad: tuple[float, ...], time: int, size: int, background: Array | None
    ) -> Array:
        pose = self.camera.pose(qpos)
        pose.geom_xpos[self._shadows, 2] *= _FLATNESS
        pose.geom_xmat[self._shadows, 6:] *= _FLATNESS
        if size not in self._pads or self._pads[size][0] != pad:
            pose.geom("pad").xpos[:2] = pad
            self._pads[size] = pad, self._layer(PAD, size), None
        _, pad_layer, still = self._pads[size]
        if background is None and self._look.clutter:
            background = self._look.clutter.picture(time, size)
            if (opacity := self._look.opacity) < 1:
                background = (opacity * background + (1 - opacity) * self._room(size)).astype(np.uint8)
        if background is not None:
            still = pad_layer.over(background)
        elif still is None:
            still = pad_layer.over(self._room(size))
            self._pads[size] = pad, pad_layer, still
        return self._layer(MOVING, size).over(still)

    def _room(self, size: int) -> Array:
        if size not in self._rooms:
            self._rooms[size] = self._layer(ROOM, size).colour
        return self._rooms[size]

    def _layer(self, group: int, size: int) -> _Layer:
        frame = Image.fromarray(self.camera.render(_OVERSAMPLING * size, group))
        clearness = frame.getchannel("R").point(_CLEARNESS).reduce(_OVERSAMPLING).convert("RGB")
        return _Layer(np.asarray(frame.reduce(_OVERSAMPLING)), np.asarray(clearness))


def _unit(vector: Array) -> Array:
    return vector / np.sqrt(np.square(vector).sum())
