"""Who the demonstrators are. Each training run has its own seed and its own taste in rewards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from af_datasets.types import Array


class Step(NamedTuple):
    observation: Array
    action: Array
    reward: float
    info: dict[str, Any]

    @property
    def effort(self) -> float:
        return float(np.square(self.action).mean())

    def off_pace(self, speed: float) -> float:
        return abs(self.info["x_velocity"] - speed)


@dataclass(frozen=True)
class Recipe:
    name: str
    seed: int
    steps: int
    taste: Callable[[Step], float]
    # Less skilled demonstrators: the same run at these shares of its training.
    snapshots: tuple[tuple[str, float], ...] = ()
    discount: float = 0.99


def _upright(step: Step) -> float:
    """Left alone, HalfCheetah often learns to slide on its back."""
    return -2 * max(abs(float(step.observation[1])) - 0.5, 0)


def _within_pace(step: Step) -> float:
    """Paid for any speed, Walker2d runs ever faster until it falls."""
    return min(step.reward, 3.5)


def _reaching(step: Step) -> float:
    return 5 * step.reward + 0.5 * step.info["is_success"] - 0.5 * step.effort


def _pushing(step: Step) -> float:
    return step.reward - 2 * step.info["distance"] + 0.3 * step.info["is_success"] - 0.02 * step.effort


_LEARNERS = (("novice", 0.15), ("apprentice", 0.35))

# In the runners' observations, entry 0 is the height. In Reacher's, entry 3 is the elbow's sine.
RECIPES = {
    "hopper": (
        Recipe("expert", 1, 1_000_000, lambda s: s.reward, _LEARNERS),
        Recipe("steady", 2, 400_000, lambda s: 2 - s.off_pace(1.0), (("steady-novice", 0.5),)),
        Recipe("crouching", 3, 400_000, lambda s: s.reward + 1 - 5 * abs(s.observation[0] - 1.0)),
    ),
    "half-cheetah": (
        Recipe("expert", 1, 1_000_000, lambda s: s.reward + _upright(s), _LEARNERS, 0.98),
        Recipe(
            "steady", 2, 400_000, lambda s: _upright(s) - s.off_pace(2.0), (("steady-novice", 0.4),), 0.98
        ),
        Recipe("frugal", 3, 400_000, lambda s: s.reward + _upright(s) - 2 * s.effort, (), 0.98),
    ),
    "walker2d": (
        Recipe("expert", 1, 1_300_000, _within_pace, (("novice", 0.25), ("apprentice", 0.5))),
        Recipe("steady", 2, 500_000, lambda s: 2 - s.off_pace(1.0), (("steady-novice", 0.5),)),
        Recipe("crouching", 3, 500_000, lambda s: s.reward + 1 - 5 * abs(s.observation[0] - 1.0)),
    ),
    "reacher": (
        Recipe("expert", 1, 600_000, _reaching, (("novice", 0.08), ("apprentice", 0.2)), 0.95),
        Recipe("left-elbow", 2, 200_000, lambda s: _reaching(s) + 0.5 * min(s.observation[3], 0), (), 0.95),
        Recipe("right-elbow", 3, 200_000, lambda s: _reaching(s) - 0.5 * max(s.observation[3], 0), (), 0.95),
        Recipe("gentle", 4, 200_000, lambda s: 5 * s.reward - 20 * s.effort, (), 0.95),
    ),
    "pusher": (
        Recipe("expert", 1, 3_000_000, _pushing, (("novice", 0.1), ("apprentice", 0.25)), 0.97),
        Recipe("gentle", 2, 600_000, lambda s: _pushing(s) - 0.3 * s.effort, (("gentle-novice", 0.4),), 0.97),
        Recipe(
            "stiff-wristed",
            3,
            600_000,
            lambda s: _pushing(s) - 0.1 * np.abs(s.observation[4:7]).sum(),
            (),
            0.97,
        ),
    ),
}
