"""Scripted drivers. They know every terrain's wiring, and differ in where they go and how."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from af_envs.arrays import Array
from af_envs.mazes.squares import Squares, SquareWay
from af_envs.rover.model import RADIUS

if TYPE_CHECKING:
    from af_envs.rover.env import Rover

_STEERING = 0.9  # of a wheel's command, for each radian off course


@dataclass(frozen=True)
class Style:
    speed: float
    noise: float
    seeks_goal: bool = False  # or else one random place after another
    backwards: bool = False
    veer: float = 0.0  # radians to the left of the heading


STYLES = {
    "racer": Style(speed=0.9, noise=0.2, seeks_goal=True),
    "tourist": Style(speed=0.8, noise=0.3),
    "reverser": Style(speed=0.7, noise=0.2, backwards=True),
    "dawdler": Style(speed=0.4, noise=0.2),
    "veerer": Style(speed=0.7, noise=0.2, veer=0.6),
    "stumbler": Style(speed=0.4, noise=0.6),
}
EXPERT = Style(speed=1.0, noise=0.0, seeks_goal=True)


class Driver:
    max_steps = 100

    def __init__(self, style: Style, rover: "Rover", floor: Array) -> None:
        """It keeps to `floor`, which says by x and y which squares it may use."""
        self._style, self._rover, self._squares = style, rover, Squares(floor, 1.0)
        places = np.argwhere(floor) + 0.5
        self._places = places[~rover.arrived(places)] if not rover.arrived(places).all() else places
        self._head_for(rover.goals)

    def begin(self, rng: np.random.Generator) -> Array:
        if not self._style.seeks_goal:
            self._head_for(rng.choice(self._places)[None])
        return self._rover.state_near(rng.choice(self._places), rng)

    def act(self, state: Array, rng: np.random.Generator) -> Array:
        style, (*place, heading) = self._style, self._rover.pose(state)
        if not style.seeks_goal and np.linalg.norm(self._destinations[0] - place) < 1:
            self._head_for(rng.choice(self._places)[None])
        across, up = self._way.heading(np.array(place))
        off = (np.arctan2(up, across) + style.veer + np.pi * style.backwards - heading + np.pi) % (2 * np.pi)
        turn = np.clip(_STEERING * (off - np.pi), -1, 1)
        forward = (-1 if style.backwards else 1) * style.speed * (1 - abs(turn))
        wiring = self._rover.wiring(np.array(place))
        # Nobody makes up for the grip that a wheel has lost.
        undoing = (wiring / np.linalg.norm(wiring, axis=1, keepdims=True)).T
        action = undoing @ [forward - turn, forward + turn] + style.noise * rng.standard_normal(2)
        return action.clip(-1, 1).astype(np.float32)

    def _head_for(self, destinations: Array) -> None:
        self._destinations, self._way = destinations, SquareWay(self._squares, destinations, RADIUS)
