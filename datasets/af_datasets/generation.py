"""Turns a catalog entry, or any stream of episodes, into a stored dataset."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from af_datasets.collection import Episode, Withheld, collect
from af_datasets.ground_truth import GroundTruth
from af_datasets.manifest import ContentHash, Manifest, file_sha256
from af_datasets.minari_files import Header, write_episodes
from af_datasets.progress import progress
from af_datasets.store import Slot
from af_datasets.task import Task


def ensure_stored(task: Task, replace: bool = False) -> Slot:
    slot = Slot(task.id)
    if replace or not slot.exists():
        with slot.writing() as draft:
            # Another process may have finished it while this one waited.
            if replace or not slot.exists():
                with task.make_collection_env() as env:
                    slot.publish(*build(draft, _header(task), collect(task, env), task.steps))
    return slot


def _header(task: Task) -> Header:
    with task.make_unstacked_env() as stored, task.make_env() as evaluated:
        specs = stored.spec, evaluated.spec
    references = (task.random_return, task.best_return)
    return Header(task.id, stored.observation_space, task.demonstrators, *specs, references)


def build(
    draft: Path, header: Header, episodes: Iterable[tuple[Episode, Withheld]], steps: int
) -> tuple[Manifest, Path]:
    """Write the episodes as they come. Gives the manifest, and the ground-truth file."""
    content = ContentHash()
    withheld: list[Withheld] = []
    with progress(f"Generating {header.dataset_id}", steps) as advance:

        def public_episodes() -> Iterator[Episode]:
            for episode, secret in episodes:
                content.add(episode)
                withheld.append(secret)
                advance(len(episode))
                yield episode

        write_episodes(draft, header, public_episodes())

    truth_path = draft / "ground_truth.npz"
    GroundTruth.of(withheld).write(truth_path)
    manifest = Manifest(
        dataset_id=header.dataset_id,
        env_id=header.env_spec.id if header.env_spec else None,
        demonstrators=list(header.demonstrators),
        episodes=len(withheld),
        steps=steps,
        content_sha256=content.hexdigest(),
        files={f"data/{path.name}": file_sha256(path) for path in (draft / "data").iterdir()},
        ground_truth_sha256=file_sha256(truth_path),
        versions={name: version(name) for name in ("af-envs", "gymnasium", "mujoco", "numpy")},
    )
    return manifest, truth_path
