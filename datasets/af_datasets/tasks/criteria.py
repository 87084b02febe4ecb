"""What the harness judges an agent by. The catalog states it, and a user's dataset has it measured."""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """The defaults are those of a user's dataset."""

    seed: int = 0
    label_budget: int = 1000
    evaluation_episodes: int = 20
    tolerance: float = 0.0  # an edge is realised by a step that lands this near its target
    violation_radius: float = 0.0
    random_return: float = 0.0
    best_return: float = 0.0
    highest_return: float = math.inf  # of any episode. It bounds an entry that cannot be replayed.
    portable: bool = False  # whether its bits are the same on every platform
    balances: bool = False  # then rounding grows through a replay, unless waypoints hold it back

    def score(self, episode_return: float) -> float | None:
        """None where no policy is known to be better than a random one."""
        span = self.best_return - self.random_return
        return 100 * (episode_return - self.random_return) / span if span > 0 else None


class Scales(BaseModel, frozen=True):
    """How distances are measured in a user's dataset. It is stored in Minari's metadata."""

    unit: list[_Positive]  # of each coordinate of a position
    tolerance: _Positive
    violation_radius: _Positive
    restorable: bool  # whether positions come from simulator states, and not from observations
    is_random: bool
