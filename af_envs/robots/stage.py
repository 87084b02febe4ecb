"""A model that is only drawn: a robot in either look, with its ghosts. The simulated one never changes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from af_envs.arrays import Array
from af_envs.physics import mujoco
from af_envs.rendering.camera import Camera
from af_envs.robots.scenery import GHOSTS, Scenery

LOOKS = ("flat", "textured")


class Stage:
    def __init__(self, inner: Any, look: str, ghosts: int) -> None:
        scenery = Scenery(inner.fullpath)
        inner.dress(scenery)
        if look == "textured":
            scenery.light()
            inner.furnish(scenery)
        for number in range(ghosts):
            inner.place_ghost(scenery, scenery.double(inner.root, GHOSTS[number]), number)
        self.model = mujoco.MjModel.from_xml_string(scenery.xml(), scenery.files)
        # A software renderer pays for each lit triangle, and shading hides that there are fewer.
        self.camera = Camera(self.model, "observer", coarse=look == "textured")
        self._ghost_joints = (self.model.nq - inner.model.nq) // max(ghosts, 1)
        self._set = (scenery.backdrop_xml(), scenery.files) if look == "textured" else None
        self._backdrops: dict[int, Array] = {}

    def draw(self, qpos: Array, ghosts: Sequence[Array], size: int) -> Array:
        """The bodies against the void."""
        # A robot's own joints come before those of its target.
        return self.camera.draw(
            np.concatenate([qpos, *(pose[: self._ghost_joints] for pose in ghosts)]), size
        )

    def backdrop(self, size: int) -> Array | None:
        """The sky, or an arm's floor. It never moves in the picture, so it is drawn once."""
        if self._set and size not in self._backdrops:
            camera = Camera(mujoco.MjModel.from_xml_string(*self._set), "observer", skybox=True)
            self._backdrops[size] = camera.draw(np.empty(0), size)
            camera.close()
        return self._backdrops.get(size)
