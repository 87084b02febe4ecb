"""What a run is asked for: what its agent may see, and what its user declares."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

import numpy as np

from af_bench.errors import BenchError
from af_bench.records.results import LARGEST_SEED
from af_bench.records.schema import LONGEST_TEXT, MOST_ONLINE_STEPS
from af_datasets.tasks.criteria import LabelsIn

# What an agent may state as attributes, for the conditions that are not given.
_STATED_AS = {"probes": "probes_wanted", "outside_data": "outside_data", "online_steps": "online_steps"}


@dataclass(frozen=True)
class Conditions:
    """None leaves one to the task or to the agent."""

    labels: int | None = None
    labels_in: LabelsIn | None = None
    probes: int | None = None
    hide_rewards: bool = False
    hide_ids: bool = False
    adapt: bool = False
    outside_data: str | None = None
    online_steps: int | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        for name in ("labels", "probes", "online_steps"):
            if (count := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked_count(name.replace("_", " "), count))
        for name in ("hide_rewards", "hide_ids", "adapt"):
            object.__setattr__(self, name, bool(getattr(self, name)))
        if (self.online_steps or 0) > MOST_ONLINE_STEPS:
            raise BenchError(f"The number of online steps may be at most {MOST_ONLINE_STEPS:,}.")
        if self.labels_in not in (None, *get_args(LabelsIn)):
            raise BenchError(f"labels_in must be 'steps' or 'episodes', not {self.labels_in!r}.")
        text = self.outside_data or ""
        if not (isinstance(text, str) and text.isprintable() and len(text) <= LONGEST_TEXT):
            raise BenchError(
                f"outside_data names the data or weights in one line of at most {LONGEST_TEXT} characters, "
                "such as 'ImageNet weights of a ResNet-50'."
            )
        if not (isinstance(self.device, str) and re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device)):
            raise BenchError(f"The device must be auto, cpu, cuda or cuda:N, not {self.device!r}.")

    def completed_by(self, stated: dict[str, Any]) -> Self:
        return replace(self, **{name: own for name, own in stated.items() if getattr(self, name) is None})

    def with_what_fit_declared(self, agent: object) -> Self:
        """An agent may know only afterwards what it loaded, or how many steps it took."""
        declared = Conditions(**stated_by(agent))
        steps = max(self.online_steps or 0, declared.online_steps or 0)
        return replace(self, online_steps=steps, outside_data=self.outside_data or declared.outside_data)


def stated_by(agent: object) -> dict[str, Any]:
    return {name: getattr(agent, attribute, None) for name, attribute in _STATED_AS.items()}


def checked_seeds(given: Iterable[int]) -> list[int]:
    seeds = list(given)
    valid = all(isinstance(seed, int | np.integer) and 0 <= seed <= LARGEST_SEED for seed in seeds)
    if not seeds or not valid or len(set(seeds)) < len(seeds):
        raise BenchError(f"Seeds must be different integers from 0 to {LARGEST_SEED}, not {seeds}.")
    return list(map(int, seeds))


def checked_count(name: str, count: object, least: int = 0) -> int:
    if not isinstance(count, int | np.integer) or count < least:
        raise BenchError(f"The number of {name} must be an integer, {least} or more, not {count!r}.")
    return int(count)
