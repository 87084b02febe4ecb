"""Where a maze's walls, starts and goals are, and the built-in layout."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np

from af_envs.arrays import Array
from af_envs.mazes import geometry
from af_envs.mazes.geometry import (
    BALL_RADIUS,
    GOAL,
    GOAL_RADIUS,
    SIDE,
    START,
    START_SPREAD,
    blocked,
    grown,
    inside,
)

# Open floor that every demonstrator keeps off, so that leaving the data is possible.
LAWN = np.array([[(3.5, -1.0), (7.0, 1.5)]])
NO_BOXES = np.empty((0, 2, 2))
_TRIES = 1000
_SEAL = 1e-6  # added to the walls, so that no line passes between two that touch at a corner


class Way(Protocol):
    def heading(self, position: Array) -> Array:
        """The displacement to the next waypoint."""


class Layout(ABC):
    size: Array  # of the floor, which has its bottom left corner at (0, 0)
    walls: Array  # as (box, corner, axis)
    lawn = NO_BOXES
    starts: Array
    start_spread: float
    goals: Array
    goal_radius: float

    @abstractmethod
    def way_to(self, destinations: Array, clearance: float, over_lawn: bool = False) -> Way:
        """From anywhere to the nearest of some places."""

    @abstractmethod
    def in_wall(self, points: Array) -> Array: ...

    @abstractmethod
    def _candidate_place(self, rng: np.random.Generator) -> Array: ...

    def on_goal(self, places: Array) -> Array:
        """Within a goal's radius, with no wall on the line to its centre. For one place or a batch."""
        reached = np.sqrt(np.square(places[..., None, :] - self.goals).sum(axis=-1)) <= self.goal_radius
        if reached.any():
            *rows, goals = np.nonzero(reached)
            reached[*rows, goals] = ~blocked(grown(self.walls, _SEAL), self.goals[goals], places[*rows])
        return reached.any(axis=-1)

    def start(self, rng: np.random.Generator) -> Array:
        centre = self.starts[rng.integers(len(self.starts)) if len(self.starts) > 1 else 0]
        return centre + rng.uniform(-self.start_spread, self.start_spread, 2)

    def free_place(self, rng: np.random.Generator) -> Array:
        """Any place that a demonstrator may come to, off the goal."""
        obstacles = grown(np.vstack([self.walls, self.lawn]), BALL_RADIUS)
        for _ in range(_TRIES):
            place = self._candidate_place(rng)
            if not inside(obstacles, place) and not self.on_goal(place):
                return place
        return self.start(rng)  # the goal covers nearly all of the floor

    def _checked_place(self, name: str, given: Any) -> Array:
        """A place where the ball fits."""
        numbers = given.tolist() if isinstance(given, np.ndarray) else given
        is_pair = isinstance(numbers, list | tuple) and len(numbers) == 2
        if not is_pair or not all(isinstance(n, int | float | np.integer | np.floating) for n in numbers):
            raise ValueError(f"The {name} must be a place (x, y), not {given!r}")
        place, (width, height) = np.array(numbers, dtype=np.float64), self.size
        if not ((place >= 0) & (place <= self.size)).all():
            raise ValueError(
                f"The {name} {given!r} is outside the maze, which spans (0, 0) to ({width:g}, {height:g})"
            )
        room = BALL_RADIUS - 1e-9  # a ball that touches a wall fits, whatever the rounding
        if min(*place, *(self.size - place)) < room or inside(grown(self.walls, room), place):
            raise ValueError(
                f"The {name} {given!r} is in a wall, or nearer to one than the ball's radius of {BALL_RADIUS}"
            )
        return place

    def _require_starts_off_goals(self) -> None:
        for start in self.starts:
            if self.on_goal(start):
                raise ValueError(
                    f"The start ({start[0]:g}, {start[1]:g}) is on the goal, whose radius is "
                    f"{self.goal_radius:g}"
                )


class Folded(Layout):
    """Two walls fold a square into an S. All of its floor is connected."""

    def __init__(self, barrier: float, start: Any = None, goal: Any = None) -> None:
        self.size, self.walls = np.array([SIDE, SIDE]), geometry.walls(barrier)
        self.starts = np.array([START if start is None else self._checked_place("start", start)])
        self.goals = np.array([GOAL if goal is None else self._checked_place("goal", goal)])
        self.start_spread, self.goal_radius = START_SPREAD if start is None else 0.0, GOAL_RADIUS
        self._require_starts_off_goals()
        if not inside(grown(LAWN, BALL_RADIUS), np.vstack([self.starts, self.goals])).any():
            self.lawn = LAWN

    def way_to(self, destinations: Array, clearance: float, over_lawn: bool = False) -> Way:
        (destination,) = destinations
        obstacles = self.walls if over_lawn else np.vstack([self.walls, self.lawn])
        return geometry.Route.to(destination, obstacles, clearance)

    def in_wall(self, points: Array) -> Array:
        return inside(self.walls, points) | ((points < 0) | (points > SIDE)).any(axis=-1)

    def _candidate_place(self, rng: np.random.Generator) -> Array:
        return rng.uniform(BALL_RADIUS, SIDE - BALL_RADIUS, 2)
