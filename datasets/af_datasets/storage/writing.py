"""Turns a stream of episodes into a dataset's files and manifest."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from af_datasets.errors import DatasetError
from af_datasets.progress import progress
from af_datasets.storage.episodes import Episode, Pair, Withheld
from af_datasets.storage.ground_truth import GroundTruth
from af_datasets.storage.manifest import ContentHash, Manifest, file_sha256
from af_datasets.storage.minari_files import (
    EPISODES_FILE,
    METADATA_FILE,
    Header,
    read_episodes,
    write_criteria,
    write_episodes,
)
from af_datasets.storage.store import LocalStore
from af_datasets.tasks.pins import origin_of


def build(
    store: LocalStore,
    header: Header,
    pairs: Iterable[Pair],
    steps: int,
    doing: str,
    calibrated: Callable[[list[Episode], GroundTruth], Header] | None = None,
) -> tuple[Manifest, Path]:
    """Write the store's draft as the episodes come. Gives what `LocalStore.publish` takes.

    `calibrated` gives the header with what can be measured only once all episodes are there.
    """
    content = ContentHash()
    withheld: list[Withheld] = []
    with progress(f"{doing} {header.dataset_id}", steps) as advance:

        def public_parts() -> Iterator[tuple[Episode, None]]:
            for episode, secret in pairs:
                content.add(episode)
                withheld.append(secret)
                advance(len(episode))
                yield episode, None

        lengths = write_episodes(store.draft, header, public_parts())
    truth, path = GroundTruth.of(withheld), store.scratch / "ground_truth.npz"
    truth.write(path)
    if calibrated:
        header = calibrated(list(read_episodes(store.draft)), truth)
        write_criteria(store.draft, header)
    return describe(store.draft, header, lengths, content, file_sha256(path)), path


def describe(
    draft: Path, header: Header, lengths: list[int], content: ContentHash, truth_sha256: str
) -> Manifest:
    return Manifest(
        format_version=content.format_version,
        dataset_id=header.dataset_id,
        env_id=header.env_spec.id if header.env_spec else None,
        demonstrators=header.demonstrators,
        episodes=len(lengths),
        steps=sum(lengths),
        content_sha256=content.hexdigest(),
        files={name: file_sha256(draft / name) for name in (EPISODES_FILE, METADATA_FILE)},
        ground_truth_sha256=truth_sha256,
        versions={name: version(name) for name in ("af-envs", "gymnasium", "mujoco", "numpy")},
        origin=origin_of(header.dataset_id, content.hexdigest(), truth_sha256),
        has_rewards=header.has_rewards,
        frame_stack=header.frame_stack,
        based_on=header.based_on,
        notes=header.notes,
    )


@contextmanager
def own_store(dataset_id: str, force: bool) -> Iterator[LocalStore]:
    """The place for a user's new dataset, held for writing."""
    if dataset_id.lower().startswith("af/"):
        raise DatasetError("Ids under af/ are the catalog's. Choose another, such as my-lab/cartpole-v0.")
    store = LocalStore(dataset_id)
    if dataset_id.rfind("/") == 1 and not store.exists():
        raise DatasetError(
            f"{dataset_id} has a namespace of one letter, which breaks Minari's list of all datasets. "
            "Choose a longer one."
        )
    with store.writing():
        if store.exists() and not force:
            raise DatasetError(
                f"{dataset_id} already exists. Choose another id, or replace it with --force (force=True)."
            )
        yield store
