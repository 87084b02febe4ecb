"""The built-in maze's floor plan, and shortest routes across it."""

from dataclasses import dataclass

import numpy as np

from af_envs.arrays import Array

SIDE = 12.0
BALL_RADIUS = 0.1
START = np.array([1.5, 2.0])
START_SPREAD = 0.5
GOAL = np.array([10.5, 10.5])
GOAL_RADIUS = 0.75


def walls(barrier: float) -> Array:
    """Two walls that fold the arena into an S, as (wall, corner, axis).

    `barrier` is the width of the strip that the ball's centre cannot enter.
    """
    half = barrier / 2 - BALL_RADIUS
    return np.array([[(-1.0, 4 - half), (8.5, 4 + half)], [(3.5, 8 - half), (SIDE + 1, 8 + half)]])


def grown(boxes: Array, margin: float) -> Array:
    return boxes + np.array([[-margin], [margin]])


def inside(boxes: Array, points: Array) -> Array:
    points = points[..., None, :]
    return np.asarray(((boxes[:, 0] < points) & (points < boxes[:, 1])).all(axis=-1).any(axis=-1))


def blocked(boxes: Array, origin: Array, ends: Array) -> Array:
    """For each end, whether the straight line to it from `origin` meets a box. The two broadcast."""
    direction = (ends - origin)[..., None, None, :]
    crossings = (boxes - origin[..., None, None, :]) / np.where(direction == 0, 1e-12, direction)
    # Reductions over axes of two would take most of the time.
    first, second = crossings[..., 0, :], crossings[..., 1, :]
    near, far = np.minimum(first, second), np.maximum(first, second)
    enters, leaves = np.maximum(near[..., 0], near[..., 1]), np.minimum(far[..., 0], far[..., 1])
    return ((enters < leaves) & (enters < 1) & (leaves > 0)).any(axis=-1)


@dataclass(frozen=True)
class Route:
    """Shortest ways to one destination, from corner to corner."""

    obstacles: Array
    waypoints: Array
    remaining: Array  # from each waypoint to the destination

    @classmethod
    def to(cls, destination: Array, obstacles: Array, clearance: float) -> "Route":
        corners = np.array(
            [(x, y) for box in grown(obstacles, clearance) for x in box[:, 0] for y in box[:, 1]]
        )
        waypoints = np.vstack([destination, corners[((corners > 0) & (corners < SIDE)).all(axis=1)]])
        legs = _leg_lengths(obstacles, waypoints[:, None], waypoints)
        remaining = np.append(0.0, legs[0, 1:])
        # Bellman-Ford. For so few waypoints, SciPy takes longer to check its input.
        while ((shorter := (remaining[:, None] + legs).min(axis=0)) < remaining).any():
            remaining = np.minimum(remaining, shorter)
        return cls(obstacles, waypoints, remaining)

    def heading(self, position: Array) -> Array:
        """The displacement to the next waypoint."""
        legs = _leg_lengths(self.obstacles, position, self.waypoints)
        # The waypoint underfoot would tie with the one after it.
        total = np.where(legs < 1e-3, np.inf, legs + self.remaining)
        return self.waypoints[total.argmin()] - position


def _leg_lengths(obstacles: Array, origin: Array, ends: Array) -> Array:
    squares = np.square(ends - origin)
    return np.where(blocked(obstacles, origin, ends), np.inf, np.sqrt(squares[..., 0] + squares[..., 1]))
