"""The ways in which a catalog task can be varied, each under an id of its own.

One row of `VARIANTS` adds a keyword to `load`, `load_arrays` and `generate`, an option to
`afbench data generate`, and a part to the ids. The command line imports this, so it stays light.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from af_datasets.errors import DatasetError

if TYPE_CHECKING:
    from af_datasets.tasks.task import Task

_LAST_INSTANCE = 1_000_000
_PATTERNS = {int: r"0|[1-9]\d*", float: r"[01]|0_\d*[1-9]", str: "[a-z]+"}

Value = float | str


@dataclass(frozen=True)
class Variant:
    kind: type[int] | type[float] | type[str]
    apply: Callable[["Task", Any], "Task"]  # it refuses a bad value
    label: str  # its part of an id, with {} for the value
    values: str  # a pattern for the values in ids, where _ is the decimal point
    help: str
    replaces: str | None = None  # a mix whose name the label stands in for. To others it is appended.

    def varied(self, task: "Task", value: Any) -> "Task":
        return replace(self.apply(task, value), mix=self.mix(task, value), variant_of=task.entry)

    def mix(self, task: "Task", value: Any) -> str:
        """The last part of the variant's id, without its version."""
        if self.kind is not str:
            number: Any = self.kind(value)
            value = format(Decimal(repr(number + 0)).normalize(), "f")  # + 0 turns -0.0 into 0.0
        label = self.label.format(value.replace(".", "_"))
        return label if task.mix == self.replaces else f"{task.mix}-{label}"

    def parse(self, dataset_id: str) -> tuple[str, Value] | None:
        """The id without this variant, and the value that it names."""
        label = self.label.format(f"(?P<value>{self.values})")
        found = re.fullmatch(f"(?P<stem>.+)(?P<joint>[-/]){label}-v0", dataset_id, re.ASCII)
        if not found:
            return None
        stem = f"{found['stem']}/{self.replaces}" if found["joint"] == "/" else found["stem"]
        return f"{stem}-v0", self.kind(found["value"].replace("_", "."))


def _diversity(task: "Task", diversity: float) -> "Task":
    if not isinstance(diversity, Real) or not 0 <= diversity <= 1:
        raise DatasetError(f"diversity must lie between 0 and 1, not {diversity!r}.")
    if task.mix != "diverse" and not task.has_instances:
        raise DatasetError(f"The diversity dial turns a diverse mix: use af/{task.name}/diverse-v0.")
    return replace(task, diversity=float(diversity))


def _steps(task: "Task", steps: int) -> "Task":
    if not isinstance(steps, Integral) or steps < 1:
        raise DatasetError(f"steps must be an integer, 1 or more, not {steps!r}.")
    return replace(task, steps=int(steps))


def check_instance(task: "Task", instance: int) -> None:
    if not isinstance(instance, Integral) or not 0 <= instance <= _LAST_INSTANCE:
        raise DatasetError(f"instance must be an integer from 0 to {_LAST_INSTANCE:,}, not {instance!r}.")
    if instance and not task.has_instances:
        raise DatasetError(f"{task.id} has one fixed world. The core suites' tasks have other instances.")


def _instance(task: "Task", instance: int) -> "Task":
    check_instance(task, instance)
    return task.redrawn(int(instance)) if instance else task


def _option(
    name: str, task: "Task", value: Any, *, kind: Any, default: Value | None, in_states: bool
) -> "Task":
    """An option of the environment that changes no reward and no dynamics, so the reference returns hold."""
    if not isinstance(value, {int: Integral, float: Real}.get(kind, kind)) or isinstance(value, bool):
        wanted = {int: "an integer", float: "a number", str: "a name"}[kind]
        raise DatasetError(f"{name} must be {wanted}, not {value!r}.")
    if name == "background" and value != "procedural":
        raise DatasetError(
            f"A variant's background can only be 'procedural', not {value!r}. For a folder of your own, "
            "make the environment with it, and pass that to af_datasets.record."
        )
    if value == task.env_options.get(name, default):
        return task
    if not in_states and "Pixels" not in task.env_id:
        raise DatasetError(f"{name} changes the picture, and {task.id} holds states: use a pixel task.")
    options = {**task.env_options, name: kind(value)}
    if name == "decoys" and "mimics" in options:
        options["mimics"] = min(options["mimics"], options["decoys"])
    changed = replace(task, env_options=options)
    try:
        changed.make_env().close()
    except TypeError as error:
        raise DatasetError(f"{task.env_id}, the environment of {task.id}, has no option {name}.") from error
    except ValueError as error:
        raise DatasetError(f"{error}.") from error
    return changed


def _of_option(
    name: str, kind: Any, default: Value | None, help: str, in_states: bool = False
) -> dict[str, Variant]:
    """`default` is the environment's, so that asking for it gives no second id to the same data."""
    apply = partial(_option, name, kind=kind, default=default, in_states=in_states)
    return {
        name: Variant(kind, apply, f"{name}_{{}}" if kind is str else f"{name}{{}}", _PATTERNS[kind], help)
    }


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
        help="Another draw of a core or challenge task's world and demonstrators. The catalog's is 0.",
    ),
    **_of_option(
        "distraction",
        float,
        0,
        "From 0 to 1, for a pixel task: a moving background, drifting colours and camera shake.",
    ),
    **_of_option("image_size", int, 64, "The side of a pixel task's frames, from 16 to 512."),
    **_of_option("frame_stack", int, 1, "How many frames make up an observation of a pixel task."),
    **_of_option("background", str, None, "procedural, for a moving background behind a pixel task."),
    **_of_option("look", str, "flat", "flat or textured, for a robot from pixels."),
    **_of_option("ghosts", int, 0, "How many other robots are drawn behind a robot."),
    **_of_option("decoys", int, None, "How many other balls walk the maze of Decoys.", in_states=True),
    **_of_option("likeness", float, 0, "From 0 to 1: how close the decoys' colours are to the agent's."),
    **_of_option("mimics", int, 0, "How many decoys share the agent's demonstrator.", in_states=True),
}
