"""Does a state-constrained planner still work where few dataset states are exactly reachable?"""

from typing import Any

import numpy as np
from gymnasium.envs.mujoco.half_cheetah_v5 import HalfCheetahEnv
from gymnasium.envs.mujoco.hopper_v5 import HopperEnv
from gymnasium.envs.mujoco.walker2d_v5 import Walker2dEnv

from af_envs.arrays import Array
from af_envs.robots.robot import Restyled, Robot
from af_envs.robots.scenery import Scenery

# The ground's pattern shows the speed. It repeats after more than twice the longest step.
_GROUND = ((70, 80, 100), (120, 130, 150), (170, 180, 200), (120, 110, 80))
_TILE = 0.5
_PERIOD = _TILE * len(_GROUND)
_VELOCITY_WEIGHT = 0.1


class _SideView(Restyled):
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

    def _draw(self, size: int) -> Array:
        # The ground repeats, so a few tiles serve however far the robot runs.
        qpos = self.data.qpos.copy()
        qpos[0] = self.model.cam_pos[0, 0] = qpos[0] % _PERIOD
        return self._camera.draw(qpos, size)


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
