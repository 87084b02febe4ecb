"""Finds a task by its dataset id. An id may also name a variant of a catalog entry."""

import difflib

from af_datasets.errors import DatasetError
from af_datasets.tasks.entries import TASKS
from af_datasets.tasks.task import Task
from af_datasets.tasks.variants import VARIANTS, Value, Variant, check_instance


def catalog() -> list[str]:
    """The id of every dataset."""
    return sorted(TASKS)


def find_task(dataset_id: str) -> Task:
    # The variants come off the id from the last to the first, each at most once.
    stem, named = dataset_id, list[tuple[Variant, Value]]()
    for variant in reversed(VARIANTS.values()):
        if stem not in TASKS and (parsed := variant.parse(stem)):
            stem, value = parsed
            named.append((variant, value))
    if stem not in TASKS:
        guesses = difflib.get_close_matches(stem, TASKS, n=1, cutoff=0.4)
        hint = f"Did you mean {guesses[0]}? " if guesses else ""
        raise DatasetError(f"There is no dataset {dataset_id!r}. {hint}`afbench list` shows them all.")
    task = TASKS[stem]
    for variant, value in reversed(named):
        task = variant.varied(task, value)
    if task.id != dataset_id:
        raise DatasetError(f"There is no dataset {dataset_id!r}. Did you mean {task.id}?")
    return task


def task_if_any(dataset_id: str) -> Task | None:
    """Ids under af/ are the catalog's, and all others are users'."""
    return find_task(dataset_id) if dataset_id.lower().startswith("af/") else None


def variant_id(dataset_id: str, **values: Value | None) -> str:
    """Such as af/grid-slip/diversity0_5-2000steps-v0. A value that the entry already has adds nothing."""
    if unknown := sorted(set(values) - set(VARIANTS)):
        raise TypeError(
            f"unexpected keyword argument {unknown[0]!r}. The variants are: {', '.join(VARIANTS)}. For an "
            "option that changes the world itself, pass your own environment to af_datasets.record."
        )
    asked = [(variant, values[key]) for key, variant in VARIANTS.items() if values.get(key) is not None]
    if not asked:
        return dataset_id
    task = find_task(dataset_id)
    if dataset_id not in TASKS:
        raise DatasetError(f"{dataset_id} already names a variant. Start from a catalog id.")
    for variant, value in asked:
        if variant.apply(task, value) != task:
            task = variant.varied(task, value)
    return task.id


def instance_id(dataset_id: str, instance: int) -> str:
    """As `variant_id` gives it, without the seconds that measuring the instance's reference returns takes."""
    task = find_task(dataset_id)
    check_instance(task, instance)
    return f"af/{task.name}/{VARIANTS['instance'].mix(task, instance)}-v0" if instance else dataset_id


def without_instance(dataset_id: str) -> str:
    """The inverse of `instance_id`. Any other id stays as it is."""
    stem, _ = VARIANTS["instance"].parse(dataset_id) or (dataset_id, 0)
    return stem if stem in TASKS else dataset_id
