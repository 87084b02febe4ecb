"""Runs a catalog entry's demonstrators, and holds the outcome to the catalog's hashes."""

from contextlib import closing
from pathlib import Path

from af_datasets.errors import DatasetError
from af_datasets.generating.rollouts import collect
from af_datasets.generating.workers import collect_in_parallel
from af_datasets.progress import say
from af_datasets.storage.manifest import Manifest
from af_datasets.storage.minari_files import Header
from af_datasets.storage.store import LocalStore
from af_datasets.storage.writing import build
from af_datasets.tasks.task import Task


def generate_draft(store: LocalStore, task: Task, workers: int = 1) -> tuple[Manifest, Path]:
    with closing(collect(task) if workers == 1 else collect_in_parallel(task, workers)) as episodes:
        manifest, truth = build(store, header_of(task), episodes, task.steps, "Generating")
    if manifest.origin == "local-regeneration":
        if task.portable:
            raise DatasetError(
                f"{task.id} must come out the same everywhere, and here it did not. Install the library "
                "versions of constraints.txt, or get it from a mirror."
            )
        say(
            f"This platform gives other bits for {task.id} than the catalog's. "
            "What was generated here is marked as a local regeneration, and so is every result on it."
        )
    return manifest, truth


def header_of(task: Task) -> Header:
    with task.make_unstacked_env() as stored, task.make_env() as evaluated:
        specs = stored.spec, evaluated.spec
    return Header(
        task.id,
        stored.observation_space,
        list(task.demonstrators),
        *specs,
        reference_returns=(task.random_return, task.best_return),
        frame_stack=task.frame_stack,
        based_on=task.id,
    )
