"""Does a state-constrained planner still work where few dataset states are exactly reachable?"""

from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from gymnasium.envs.mujoco.half_cheetah_v5 import HalfCheetahEnv
from gymnasium.envs.mujoco.hopper_v5 import HopperEnv
from gymnasium.envs.mujoco.walker2d_v5 import Walker2dEnv

from af_envs.arrays import Array
from af_envs.robots import textures
from af_envs.robots.robot import Restyled, Robot
from af_envs.robots.scenery import Scenery

# The ground's pattern shows the speed. It repeats after more than twice the longest step.
_GROUND = ((70, 80, 100), (120, 130, 150), (170, 180, 200), (120, 110, 80))
_TILE = 0.5
_PERIOD = _TILE * len(_GROUND)
_VELOCITY_WEIGHT = 0.1
_AHEAD = (0.25, -0.25, 0.5, -0.5)  # how far each ghost runs ahead of the agent
_LANE = 0.2  # wider than any limb


class _SideView(Restyled):
    root = "torso"
    view_height = 2.0

    def dress(self, scenery: Scenery) -> None:
        scenery.paint(scenery.world.iter("body"))
        for tile in range(-4, 9):
            place, size = f"{tile * _TILE} 0 -0.15", f"{_TILE / 2} 0.5 0.15"
            scenery.mark(scenery.world, _GROUND[tile % len(_GROUND)], type="box", pos=place, size=size)
        place = f"0 -3 {self.view_height / 2 - 0.15}"
        scenery.aim(
            scenery.world,
            pos=place,
            xyaxes="1 0 0 0 0 1",
            projection="orthographic",
            fovy=str(self.view_height),
        )

    def furnish(self, scenery: Scenery) -> None:
        # In perspective and from a little above, to show the ground's surface.
        for element in (*scenery.world.findall("site"), scenery.find("camera")):
            scenery.world.remove(element)
        scenery.aim(scenery.world, pos="0 -5 1.5", xyaxes="1 0 0 0 0.135 1", fovy="23")
        scenery.texture("sky", textures.landscape(), "skybox")
        # Four periods long.
        ground = scenery.material("ground", textures.track(_GROUND), texrepeat="4 2")
        scenery.floor(ground, moves=True, pos="1 0.1 0", size=f"{2 * _PERIOD} 1.2 8")

    def place_ghost(self, scenery: Scenery, frame: Element, number: int) -> None:
        frame.set("pos", f"{_AHEAD[number]} {_LANE * (number + 1)} 0")


class _Hopper(_SideView, HopperEnv):
    pass


class _Walker2d(_SideView, Walker2dEnv):
    pass


class _HalfCheetah(_SideView, HalfCheetahEnv):
    pass


class _Runner(Robot):
    def _info(self, inner_info: dict[str, Any]) -> dict[str, Any]:
        return {"x_velocity": float(inner_info["x_velocity"])}

    def positions(self, states: Array) -> Array:
        """Joint positions without the distance run, and velocities as the way made in 0.1 s."""
        return np.concatenate(
            [states[..., self._qpos][..., 1:], _VELOCITY_WEIGHT * states[..., self._qvel]], axis=-1
        )

    def _draw_poses(self, qpos: Array, ghosts: list[Array], size: int) -> Array:
        # The ground repeats, so a few tiles serve however far the robot runs.
        way = qpos[0] % _PERIOD
        (self._stage.model if self._stage else self.model).cam_pos[0, 0] = way
        # Ghosts keep their places in the picture, which therefore say nothing of the agent's speed.
        qpos, *ghosts = (np.concatenate([[way], pose[1:]]) for pose in (qpos, *ghosts))
        return super()._draw_poses(qpos, ghosts, size)


class Hopper(_Runner):
    name = "hopper"
    demonstrator_noise = 0.05  # with more, even the expert falls

    def __init__(self, **options: Any) -> None:
        super().__init__(_Hopper(ctrl_cost_weight=0.0), **options)


class Walker2d(_Runner):
    name = "walker2d"

    def __init__(self, **options: Any) -> None:
        super().__init__(_Walker2d(ctrl_cost_weight=0.0), **options)


class HalfCheetah(_Runner):
    name = "half-cheetah"

    def __init__(self, **options: Any) -> None:
        super().__init__(_HalfCheetah(ctrl_cost_weight=0.0), **options)
