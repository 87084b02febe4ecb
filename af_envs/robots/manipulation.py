"""Can an agent reach and push toward a place that changes with every episode?"""

from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from gymnasium.envs.mujoco.pusher_v5 import PusherEnv
from gymnasium.envs.mujoco.reacher_v5 import ReacherEnv

from af_envs import palette
from af_envs.arrays import Array
from af_envs.robots import textures
from af_envs.robots.robot import Restyled, Robot
from af_envs.robots.scenery import GHOSTS, LIMBS, Scenery

_TOUCHING = 0.019  # the radii of Reacher's fingertip and target
_GOAL_RADIUS = 0.08  # of Pusher's disc
# Where Pusher's ghosts stand. The last is green, as the goal is, and keeps away from it.
_BESIDE = ("-0.15 0.3 0", "-0.05 0.62 0", "0.3 0.05 0", "0.55 -0.2 0")


def _distance(data: Any, first: str, second: str, axes: int = 3) -> float:
    """Gymnasium's rewards use `np.linalg.norm`, whose last bit depends on the processor's BLAS kernel."""
    offset = data.body(first).xpos - data.body(second).xpos
    return float(np.sqrt(np.square(offset[:axes]).sum()))


class _Reacher(Restyled, ReacherEnv):
    root = "body0"
    largest_roll = np.pi  # seen from above, it has no upright

    def _get_rew(self, action: Array) -> tuple[float, dict[str, float]]:
        return -_distance(self.data, "fingertip", "target"), {}

    def dress(self, scenery: Scenery) -> None:
        scenery.paint(scenery.body(self.root).iter("body"))
        # The stock target covers one pixel.
        scenery.mark(
            scenery.body("target"), palette.AGENT, type="cylinder", pos="0 0 0.01", size="0.022 0.001"
        )
        scenery.mark(scenery.body("fingertip"), LIMBS[2], type="cylinder", pos="0 0 0.03", size="0.014 0.001")
        scenery.aim(scenery.world, pos="0 0 1", projection="orthographic", fovy="0.48")

    def furnish(self, scenery: Scenery) -> None:
        scenery.floor(scenery.material("floor", textures.slate(), texrepeat="2 2"), size="0.25 0.25 1")

    def place_ghost(self, scenery: Scenery, frame: Element, number: int) -> None:
        # On the agent's axle, further down. Every arm starts alike, so each is turned to show from the start.
        turn = 2 * np.pi * (number + 1) / (len(GHOSTS) + 1)
        frame.attrib.update(pos=f"0 0 {-0.05 * (number + 1)}", euler=f"0 0 {turn}")


class _Pusher(Restyled, PusherEnv):
    root = "r_shoulder_pan_link"

    def _get_rew(self, action: Array) -> tuple[float, dict[str, float]]:
        to_goal, to_hand = (_distance(self.data, "object", body) for body in ("goal", "tips_arm"))
        return -to_goal - 0.5 * to_hand, {}

    def dress(self, scenery: Scenery) -> None:
        scenery.paint(scenery.body(self.root).iter("body"))
        for name, colour in (("object", palette.AGENT), ("goal", palette.GOAL)):
            scenery.find(f"body[@name='{name}']/geom").set("rgba", palette.rgba(colour))
        scenery.aim(scenery.world, pos="0.42 0.75 1.05", xyaxes="-1 0 0 0 -0.76 0.65", fovy="42")

    def furnish(self, scenery: Scenery) -> None:
        wood = scenery.material("floor", textures.planks(), texrepeat="8 8")
        scenery.floor(wood, pos="0.4 -0.5 -0.325", size="2 2 4")

    def place_ghost(self, scenery: Scenery, frame: Element, number: int) -> None:
        frame.set("pos", _BESIDE[number])
        scenery.recede(frame, 3 + number)


class _Arm(Robot):
    def _apart(self, first: str, second: str) -> float:
        """The distance between two bodies, seen from above."""
        return _distance(self.data, first, second, axes=2)

    def positions(self, states: Array) -> Array:
        """Joint positions, and velocities as the way made in 0.1 s."""
        return np.concatenate([states[..., self._qpos], 0.1 * states[..., self._qvel]], axis=-1)


class Reacher(_Arm):
    name = "reacher"
    horizon = 50

    def __init__(self, **options: Any) -> None:
        super().__init__(_Reacher(), **options)

    def _info(self, inner_info: dict[str, Any]) -> dict[str, Any]:
        distance = self._apart("fingertip", "target")
        return {"distance": distance, "is_success": distance <= _TOUCHING}

    def positions(self, states: Array) -> Array:
        # The shoulder turns without limit, and a full turn later is the same pose.
        plain = super().positions(states)
        return np.concatenate([np.cos(plain[..., :1]), np.sin(plain[..., :1]), plain[..., 1:]], axis=-1)


class Pusher(_Arm):
    name = "pusher"
    horizon = 100

    def __init__(self, **options: Any) -> None:
        super().__init__(_Pusher(), **options)

    def _info(self, inner_info: dict[str, Any]) -> dict[str, Any]:
        distance = self._apart("object", "goal")
        return {"distance": distance, "is_success": distance <= _GOAL_RADIUS}
