"""A model that is only drawn: a robot in either look, with its ghosts. The simulated one never changes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from af_envs.arrays import Array
from af_envs.instances.hues import turned, vivid
from af_envs.physics import mujoco
from af_envs.rendering.camera import Camera
from af_envs.robots.scenery import GHOSTS, Scenery

LOOKS = ("flat", "textured")
_LARGEST_ZOOM = 0.06  # outwards, so that nothing leaves the picture


class Stage:
    def __init__(self, inner: Any, look: str, ghosts: int, seed: int | None) -> None:
        scenery = Scenery(inner.fullpath)
        inner.dress(scenery)
        if look == "textured":
            scenery.light()
            inner.furnish(scenery)
        for number in range(ghosts):
            inner.place_ghost(scenery, scenery.double(inner.root, GHOSTS[number]), number)
        self._seed, self._largest_roll = seed, inner.largest_roll
        self.model = self._compiled(scenery.xml(), scenery.files)
        # A software renderer pays for each lit triangle, and shading hides that there are fewer.
        self.camera = Camera(self.model, "observer", coarse=look == "textured")
        self._ghost_joints = (self.model.nq - inner.model.nq) // max(ghosts, 1)
        self._set = (scenery.backdrop_xml(), scenery.files) if look == "textured" else None
        self._backdrops: dict[int, Array] = {}

    def _compiled(self, xml: str, files: dict[str, bytes]) -> Any:
        """With the seed's hues, and its camera's roll and zoom."""
        model = mujoco.MjModel.from_xml_string(xml, files)
        if self._seed is not None:
            hue, roll, zoom = np.random.default_rng([self._seed, 3]).random(3)
            for colours in model.geom_rgba, model.site_rgba:
                colours[:, :3] = turned(colours[:, :3], hue)
            half = self._largest_roll * (roll - 0.5)
            rolled = np.array([math.cos(half), 0, 0, math.sin(half)])
            mujoco.mju_mulQuat(model.cam_quat[0], model.cam_quat[0].copy(), rolled)
            model.cam_fovy[0] *= 1 + _LARGEST_ZOOM * zoom
        return model

    def repaint(self, hues: Array) -> None:
        """One for each of the robot's bodies, which come after the world and before the ghosts."""
        for body, colour in enumerate(vivid(hues), 1):
            self.model.geom_rgba[self.model.geom_bodyid == body, :3] = colour

    def draw(self, qpos: Array, ghosts: Sequence[Array], size: int) -> Array:
        """The bodies against the void."""
        # A robot's own joints come before those of its target.
        return self.camera.draw(
            np.concatenate([qpos, *(pose[: self._ghost_joints] for pose in ghosts)]), size
        )

    def backdrop(self, size: int) -> Array | None:
        """The sky, or an arm's floor. It never moves in the picture, so it is drawn once."""
        if self._set and size not in self._backdrops:
            camera = Camera(self._compiled(*self._set), "observer", skybox=True)
            self._backdrops[size] = camera.draw(np.empty(0), size)
            camera.close()
        return self._backdrops.get(size)
