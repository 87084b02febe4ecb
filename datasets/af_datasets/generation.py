"""Turns a catalog entry into a stored dataset."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import gymnasium as gym

from af_datasets.collection import Episode, Withheld, collect
from af_datasets.ground_truth import GroundTruth
from af_datasets.manifest import ContentHash, Manifest, file_sha256
from af_datasets.minari_files import write_episodes
from af_datasets.progress import progress
from af_datasets.store import Slot
from af_datasets.tasks import Task


def ensure_stored(task: Task, replace: bool = False) -> Slot:
    slot = Slot(task.id)
    if replace or not slot.exists():
        with slot.writing() as draft:
            # Another process may have finished it while this one waited.
            if replace or not slot.exists():
                slot.publish(*_build(task, draft))
    return slot


def _build(task: Task, draft: Path) -> tuple[Manifest, Path]:
    content = ContentHash()
    withheld: list[Withheld] = []
    with gym.make(task.env_id) as env, progress(f"Generating {task.id}", task.steps) as advance:

        def public_episodes() -> Iterator[Episode]:
            for episode, secret in collect(task, env):
                content.add(episode)
                withheld.append(secret)
                advance(len(episode))
                yield episode

        write_episodes(draft, task, env, public_episodes())

    truth_path = draft / "ground_truth.npz"
    GroundTruth.of(withheld).write(truth_path)
    manifest = Manifest(
        dataset_id=task.id,
        env_id=task.env_id,
        demonstrators=list(task.demonstrators),
        episodes=len(withheld),
        steps=task.steps,
        content_sha256=content.hexdigest(),
        files={f"data/{path.name}": file_sha256(path) for path in (draft / "data").iterdir()},
        ground_truth_sha256=file_sha256(truth_path),
        versions={name: version(name) for name in ("af-envs", "gymnasium", "mujoco", "numpy")},
    )
    return manifest, truth_path
