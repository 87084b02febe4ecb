"""Datasets by id: the local copy, or else one generated now."""

from pathlib import Path

import minari

from af_datasets.errors import DatasetError
from af_datasets.generation import ensure_stored
from af_datasets.minari_files import read_arrays
from af_datasets.store import Slot
from af_datasets.task import Task
from af_datasets.tasks import find_task, variant_id
from af_datasets.types import ActionFreeData


def generate(
    dataset_id: str, *, steps: int | None = None, diversity: float | None = None, force: bool = False
) -> Path:
    """Generate a catalog dataset unless it is there, or anew with `force`. Gives its folder."""
    slot = ensure_stored(find_task(variant_id(dataset_id, steps, diversity)), replace=force)
    slot.checked_manifest()
    return slot.folder


def load(
    dataset_id: str, *, steps: int | None = None, diversity: float | None = None
) -> minari.MinariDataset:
    """The dataset as Minari presents it. `steps` and `diversity` ask for a variant of a catalog entry."""
    return minari.MinariDataset(obtain(variant_id(dataset_id, steps, diversity))[1].folder / "data")


def load_arrays(
    dataset_id: str,
    *,
    steps: int | None = None,
    diversity: float | None = None,
    frame_stack: int | None = None,
) -> ActionFreeData:
    """The dataset as agents receive it. Frames are stacked as the task's environment stacks them."""
    if frame_stack is not None and not (isinstance(frame_stack, int) and frame_stack >= 1):
        raise DatasetError(f"frame_stack must be an integer, 1 or more, not {frame_stack!r}.")
    task, slot = obtain(variant_id(dataset_id, steps, diversity))
    return read_arrays(slot.folder, frame_stack or (task.frame_stack if task else 1))


def locate(dataset_id: str) -> tuple[Task | None, Slot]:
    """A dataset's place, and its catalog entry unless the user made it."""
    try:
        return find_task(dataset_id), Slot(dataset_id)
    except DatasetError:
        if Slot.holds_ours(dataset_id):
            return None, Slot(dataset_id)
        raise


def obtain(dataset_id: str) -> tuple[Task | None, Slot]:
    """Like `locate`, once the dataset is there and its files are checked."""
    task, slot = locate(dataset_id)
    if task:
        ensure_stored(task)
    slot.checked_manifest()
    return task, slot
