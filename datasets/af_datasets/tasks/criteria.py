"""What the harness judges an agent by. The catalog states it, and a user's dataset has it measured."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]

LabelsIn = Literal["steps", "episodes"]  # whether labelled steps are scattered, or make up whole episodes
LARGEST_LABELLED_SHARE = 0.1  # of a dataset's steps, under a default budget


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """The defaults are those of a user's dataset."""

    seed: int = 0
    label_budget: int = 1000
    label_budgets: tuple[int, ...] = ()  # if its suite runs it at several, with `label_budget` among them
    labels_in: LabelsIn = "steps"
    evaluation_episodes: int = 20
    tolerance: float = 0.0  # an edge is realised by a step that lands this near its target
    violation_radius: float = 0.0
    random_return: float = 0.0
    best_return: float = 0.0
    highest_return: float = math.inf  # of any episode. It bounds an entry that cannot be replayed.
    portable: bool = False  # whether its bits are the same on every platform

    @property
    def most_labels(self) -> int:
        """The most that an action-free run may have."""
        return max((self.label_budget, *self.label_budgets))

    @property
    def budgets_as_text(self) -> str:
        return " / ".join(f"{labels:,}" for labels in self.label_budgets or [self.label_budget])

    def scaled_to(self, steps: int) -> Self:
        """With a large dataset's budget, a small one would hand over most of its actions as action-free."""
        most = math.ceil(LARGEST_LABELLED_SHARE * steps)
        budgets = tuple(min(budget, most) for budget in self.label_budgets)
        return replace(self, label_budget=min(self.label_budget, most), label_budgets=budgets)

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
