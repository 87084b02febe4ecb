"""The ways in which a catalog task can be varied, each under an id of its own.

One row of `VARIANTS` adds a keyword to `load`, `load_arrays` and `generate`, an option to
`afbench data generate`, and a part to the ids. The command line imports this, so it stays light.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from af_datasets.errors import DatasetError

if TYPE_CHECKING:
    from af_datasets.tasks.task import Task

_LAST_INSTANCE = 1_000_000


@dataclass(frozen=True)
class Variant:
    number: type[int] | type[float]
    apply: Callable[["Task", Any], "Task"]  # it refuses a bad value
    label: str  # its part of an id, with {} for the value
    values: str  # a pattern for the values in ids, where _ is the decimal point
    help: str
    replaces: str | None = None  # a mix whose name the label stands in for. To others it is appended.

    def varied(self, task: "Task", value: Any) -> "Task":
        changed = self.apply(task, value)
        spelled = format(Decimal(repr(self.number(value) + 0)).normalize(), "f")  # + 0 turns -0.0 into 0.0
        label = self.label.format(spelled.replace(".", "_"))
        return replace(changed, mix=label if task.mix == self.replaces else f"{task.mix}-{label}")

    def parse(self, dataset_id: str) -> tuple[str, float] | None:
        """The id without this variant, and the value that it names."""
        label = self.label.format(f"(?P<value>{self.values})")
        found = re.fullmatch(f"(?P<stem>.+)(?P<joint>[-/]){label}-v0", dataset_id, re.ASCII)
        if not found:
            return None
        stem = f"{found['stem']}/{self.replaces}" if found["joint"] == "/" else found["stem"]
        return f"{stem}-v0", self.number(found["value"].replace("_", "."))


def _diversity(task: "Task", diversity: float) -> "Task":
    if not isinstance(diversity, Real) or not 0 <= diversity <= 1:
        raise DatasetError(f"diversity must lie between 0 and 1, not {diversity!r}.")
    if task.mix != "diverse" and not task.level:
        raise DatasetError(f"The diversity dial turns a diverse mix: use af/{task.name}/diverse-v0.")
    return replace(task, diversity=float(diversity))


def _steps(task: "Task", steps: int) -> "Task":
    if not isinstance(steps, Integral) or steps < 1:
        raise DatasetError(f"steps must be an integer, 1 or more, not {steps!r}.")
    return replace(task, steps=int(steps))


def _instance(task: "Task", instance: int) -> "Task":
    if not isinstance(instance, Integral) or not 0 <= instance <= _LAST_INSTANCE:
        raise DatasetError(f"instance must be an integer from 0 to {_LAST_INSTANCE:,}, not {instance!r}.")
    if instance and not task.level:
        raise DatasetError(
            f"{task.id} has one fixed world. The challenge suite's tasks have other instances."
        )
    return task.redrawn(int(instance)) if instance else task


def _distraction(task: "Task", distraction: float) -> "Task":
    if not isinstance(distraction, Real) or not 0 <= distraction <= 1:
        raise DatasetError(f"distraction must lie between 0 and 1, not {distraction!r}.")
    if distraction == task.env_options.get("distraction", 0):
        return task
    if "Pixels" not in task.env_id:
        raise DatasetError(f"Distractors change the picture, and {task.id} holds states: use a pixel task.")
    return replace(task, env_options={**task.env_options, "distraction": float(distraction)})


# In the order of their parts in an id, which must not change.
VARIANTS = {
    "diversity": Variant(
        float,
        _diversity,
        label="diversity{}",
        values=r"0|0_\d*[1-9]",
        help="From 0 (clones) to 1, stored under an id of its own.",
        replaces="diverse",
    ),
    "steps": Variant(
        int, _steps, label="{}steps", values=r"[1-9]\d*", help="Another size, stored under an id of its own."
    ),
    "instance": Variant(
        int,
        _instance,
        label="instance{}",
        values=r"[1-9]\d*",
        help="Another draw of a challenge task's world and demonstrators. The catalog's is 0.",
    ),
    "distraction": Variant(
        float,
        _distraction,
        label="distraction{}",
        values=r"[01]|0_\d*[1-9]",
        help="From 0 to 1, for a pixel task: a moving background, drifting colours and camera shake.",
    ),
}
