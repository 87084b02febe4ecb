"""Datasets by id: the local copy, or else one generated now."""

from pathlib import Path

import minari

from af_datasets.generation import ensure_stored
from af_datasets.minari_files import as_arrays, read_episodes
from af_datasets.tasks import find_task
from af_datasets.types import ActionFreeData


def generate(dataset_id: str, *, force: bool = False) -> Path:
    """Generate a dataset unless it is there, or anew with `force`. Gives its folder."""
    slot = ensure_stored(find_task(dataset_id), replace=force)
    slot.checked_manifest()
    return slot.folder


def load(dataset_id: str) -> minari.MinariDataset:
    """The dataset as Minari presents it."""
    return minari.MinariDataset(generate(dataset_id) / "data")


def load_arrays(dataset_id: str) -> ActionFreeData:
    """The dataset as agents receive it."""
    return as_arrays(read_episodes(generate(dataset_id)))
