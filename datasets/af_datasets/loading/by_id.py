"""Datasets by id. Further keywords, such as `steps` and `diversity`, ask for a variant of a catalog entry."""

from pathlib import Path

import minari

from af_datasets.errors import DatasetError
from af_datasets.generating.from_catalog import generate_draft
from af_datasets.generating.workers import useful_workers
from af_datasets.loading.obtaining import Stored
from af_datasets.mirrors.locations import MirrorNames
from af_datasets.storage.store import LocalStore
from af_datasets.tasks.lookup import find_task, variant_id
from af_datasets.tasks.variants import Value
from af_datasets.types import ActionFreeData


def generate(
    dataset_id: str, *, workers: int | None = None, force: bool = False, **variant: Value | None
) -> Path:
    """Generate a catalog dataset unless it is there, or anew with `force`. Gives its folder."""
    if workers is not None and not (isinstance(workers, int) and workers >= 1):
        raise DatasetError(f"workers must be an integer, 1 or more, not {workers!r}.")
    task = find_task(variant_id(dataset_id, **variant))
    store = LocalStore(task.id)
    if force or not store.exists():
        with store.writing():
            if force or not store.exists():
                store.publish(*generate_draft(store, task, workers or useful_workers(task)))
    store.checked_manifest()
    return store.folder


def load(dataset_id: str, *, mirrors: MirrorNames = None, **variant: Value | None) -> minari.MinariDataset:
    """The local copy, else a mirror's, else one generated now. `mirrors` overrides AF_DATASETS_MIRRORS.

    Keywords such as `steps=2_000` or `image_size=224` ask for a variant, which has an id of its own.
    """
    return Stored.obtain(variant_id(dataset_id, **variant), mirrors).minari()


def load_arrays(
    dataset_id: str, *, mirrors: MirrorNames = None, frame_stack: int | None = None, **variant: Value | None
) -> ActionFreeData:
    """The dataset as agents receive it. By default, frames are stacked as its environment stacks them."""
    if frame_stack is not None and not (isinstance(frame_stack, int) and frame_stack >= 1):
        raise DatasetError(f"frame_stack must be an integer, 1 or more, not {frame_stack!r}.")
    return Stored.obtain(variant_id(dataset_id, **variant), mirrors).arrays(frame_stack)
