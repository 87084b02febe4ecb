"""Scripted operators. Some attempt the task, and the players move cubes to random places."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from af_envs.arrays import Array
from af_envs.tabletop.arm import STRIDE
from af_envs.tabletop.model import CUBE
from af_envs.tabletop.stages import LIFT, RELEASED, Scene, apart, is_in_place, resting_height

if TYPE_CHECKING:
    from af_envs.tabletop.env import Tabletop

_STEPS_A_CUBE = 60
_GAIN = 0.75  # the share of the remaining way that one step covers
_GRIP = 0.8
_JOINT_NOISE = 0.55  # of a style's noise, which then shakes the hand about as much as under hand control
_FUNNEL = 0.012, 0.05  # the distances from a target between which the hand comes down
_WITHIN_FINGERS = 0.018
_ARRIVED = 0.02
_CLEARANCE = 0.022  # from the hand down to the top of a cube that the fingers pass over


@dataclass(frozen=True)
class Style:
    speed: float  # in strides a step
    noise: float
    height: float  # at which it travels, above the height of a grasp
    veer: float = 0.0  # radians to the left of the straight way, which bends its path
    drop: float = 0.012  # the height from which it lets go


WORKERS = {
    "deft": Style(speed=1.0, noise=0.15, height=0.06),
    "careful": Style(speed=0.6, noise=0.15, height=0.09),
    "swooping": Style(speed=0.85, noise=0.3, height=0.07, veer=0.7),
    "hasty": Style(speed=1.0, noise=0.5, height=0.05, drop=0.035),
    "hesitant": Style(speed=0.55, noise=0.4, height=0.07, veer=-0.5),
    "clumsy": Style(speed=0.7, noise=0.7, height=0.06),
}
PLAYERS = {
    "brisk-player": Style(speed=1.0, noise=0.15, height=0.06),
    "careful-player": Style(speed=0.7, noise=0.15, height=0.09),
    "swooping-player": Style(speed=0.9, noise=0.3, height=0.07, veer=0.6),
    "hasty-player": Style(speed=1.0, noise=0.4, height=0.05, drop=0.03),
    "veering-player": Style(speed=0.8, noise=0.3, height=0.08, veer=-0.6),
    "clumsy-player": Style(speed=0.7, noise=0.5, height=0.06),
}
EXPERT = Style(speed=1.0, noise=0.0, height=0.06)


class Worker:
    """It attempts the task. Apart from the noise, its action is a function of the state."""

    def __init__(self, style: Style, world: "Tabletop") -> None:
        self._style, self._world = style, world
        self.max_steps = _STEPS_A_CUBE * world.cubes

    def begin(self, rng: np.random.Generator) -> Array:
        return self._world.get_state()

    def act(self, state: Array, rng: np.random.Generator) -> Array:
        scene, noise = self._world.scene(state), self._style.noise
        *move, grip = _carrying(scene, *self._errand(scene, rng), self._style)
        move = list(self._world.action_toward(state, move))
        spreads = [noise * (1 if self._world.control == "hand" else _JOINT_NOISE)] * len(move) + [noise]
        return rng.normal([*move, grip], spreads).clip(-1, 1).astype(np.float32)

    def _errand(self, scene: Scene, rng: np.random.Generator) -> tuple[int, Sequence[float]]:
        """Which cube to move, and where its centre should come to rest."""
        if len(scene.cubes) > 1 and scene.stage >= 2 and is_in_place(scene, 0):
            return 1, (*scene.cubes[0][:2], resting_height(1))
        return 0, (*scene.pad, resting_height(0))


class Player(Worker):
    """It puts a cube down at one random place after another, and never looks at the pad."""

    _plan: tuple[int, Sequence[float]] | None = None

    def begin(self, rng: np.random.Generator) -> Array:
        self._plan = None
        return super().begin(rng)

    def _errand(self, scene: Scene, rng: np.random.Generator) -> tuple[int, Sequence[float]]:
        while self._plan is None or _is_delivered(scene, *self._plan):
            self._plan = int(rng.integers(len(scene.cubes))), (*self._world.random_place(rng), CUBE / 2)
        return self._plan


def _is_delivered(scene: Scene, number: int, place: Sequence[float]) -> bool:
    return scene.gap > RELEASED and apart(scene.cubes[number], place) < 1.5 * _ARRIVED


def _carrying(scene: Scene, number: int, place: Sequence[float], style: Style) -> list[float]:
    """The move of the hand and the grip that bring a cube to a place."""
    hand, cube = scene.hand, scene.cubes[number]
    is_between = apart(hand, cube) < _WITHIN_FINGERS and abs(hand[2] - cube[2]) < _WITHIN_FINGERS
    is_held = apart(hand, cube) < CUBE / 2 and abs(hand[2] - cube[2]) < CUBE / 2 + 0.005
    is_held &= scene.gap < CUBE + 0.005
    # A cube that was pushed into its place has still to be lifted.
    must_lift = scene.stage == 2 * number
    is_there = apart(cube, place) < _ARRIVED / (1 + number) and cube[2] < place[2] + style.drop
    if is_held and scene.gap > CUBE / 2:
        if must_lift and cube[2] < CUBE / 2 + LIFT:
            return [*_toward(cube, place, style.height + CUBE / 2, style), -_GRIP]
        return [*_approach(cube, place, style), _GRIP if is_there else -_GRIP]
    closes = is_between and (must_lift or not is_there)
    return [*_approach(hand, cube, style), -_GRIP if closes else _GRIP]


def _approach(mover: Sequence[float], target: Sequence[float], style: Style) -> list[float]:
    """Travel above the target, and come down along a funnel."""
    near, far = _FUNNEL
    height = target[2] + style.height * min(max((apart(mover, target) - near) / (far - near), 0), 1)
    return _toward(mover, target, height, style)


def _toward(mover: Sequence[float], target: Sequence[float], height: float, style: Style) -> list[float]:
    x, y, up = target[0] - mover[0], target[1] - mover[1], height - mover[2]
    veer = style.veer * min(math.hypot(x, y) / (2 * _FUNNEL[1]), 1)
    x, y = x * math.cos(veer) - y * math.sin(veer), x * math.sin(veer) + y * math.cos(veer)
    if up > _CLEARANCE:  # rise first, or the fingers would sweep the cubes away
        x, y = (part * _CLEARANCE / max(up, math.hypot(x, y)) for part in (x, y))
    scale = style.speed / max(STRIDE / _GAIN, math.hypot(x, y, up))
    return [scale * x, scale * y, scale * up]
