"""Finds a task by its dataset id. An id may also name a catalog entry at another size or diversity."""

import difflib
import re
from dataclasses import replace
from numbers import Integral, Real

import numpy as np

from af_datasets.entries import TASKS
from af_datasets.errors import DatasetError
from af_datasets.task import Task

_RESIZED = re.compile(r"(?P<stem>.+?)(?<!steps)-(?P<steps>[1-9]\d*)steps-v0", re.ASCII)
_DIALLED = re.compile(r"(?P<world>.+)/diversity(?P<value>0|0_\d*[1-9])-v0", re.ASCII)


def catalog() -> list[str]:
    """The id of every dataset."""
    return sorted(TASKS)


def find_task(dataset_id: str) -> Task:
    if dataset_id in TASKS:
        return TASKS[dataset_id]
    if resized := _RESIZED.fullmatch(dataset_id):
        task = find_task(f"{resized['stem']}-v0")
        return replace(task, mix=f"{task.mix}-{resized['steps']}steps", steps=int(resized["steps"]))
    if dialled := _DIALLED.fullmatch(dataset_id):
        task, value = find_task(f"{dialled['world']}/diverse-v0"), dialled["value"]
        return replace(task, mix=f"diversity{value}", diversity=float(value.replace("_", ".")))
    guesses = difflib.get_close_matches(dataset_id, TASKS, n=1, cutoff=0.4)
    hint = f"Did you mean {guesses[0]}? " if guesses else ""
    raise DatasetError(f"There is no dataset {dataset_id!r}. {hint}`afbench list` shows them all.")


def task_if_any(dataset_id: str) -> Task | None:
    """Ids under af/ are the catalog's, and all others are users'."""
    return find_task(dataset_id) if dataset_id.lower().startswith("af/") else None


def variant_id(dataset_id: str, steps: int | None = None, diversity: float | None = None) -> str:
    """Such as af/grid-slip/diversity0_5-2000steps-v0."""
    if steps is None and diversity is None:
        return dataset_id
    task = find_task(dataset_id)
    if dataset_id not in TASKS:
        raise DatasetError(f"{dataset_id} already names a size or a diversity. Start from a catalog id.")
    mix = task.mix
    if diversity is not None:
        if not isinstance(diversity, Real) or not 0 <= diversity <= 1:
            raise DatasetError(f"diversity must lie between 0 and 1, not {diversity!r}.")
        if mix != "diverse":
            raise DatasetError(f"The diversity dial turns a diverse mix: use af/{task.name}/diverse-v0.")
        if diversity < 1:
            mix = "diversity" + np.format_float_positional(abs(float(diversity)), trim="-").replace(".", "_")
    if steps is not None:
        if not isinstance(steps, Integral) or steps < 1:
            raise DatasetError(f"steps must be an integer, 1 or more, not {steps!r}.")
        mix += "" if steps == task.steps else f"-{steps}steps"
    return f"af/{task.name}/{mix}-v0"
