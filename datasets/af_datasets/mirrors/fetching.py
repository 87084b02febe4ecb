"""Installs from mirrors, believing nothing that they send until it is checked."""

import errno
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from af_datasets.environments.specs import if_trusted
from af_datasets.errors import DatasetError, DiskError
from af_datasets.generating.from_catalog import header_of
from af_datasets.mirrors.index import ARCHIVE_MEMBERS, LARGEST_FILE
from af_datasets.mirrors.locations import Mirror
from af_datasets.mirrors.transport import download, read_index
from af_datasets.progress import say
from af_datasets.storage.episodes import Episode
from af_datasets.storage.hdf5 import check_self_contained
from af_datasets.storage.manifest import ContentHash, Manifest
from af_datasets.storage.minari_files import EPISODES_FILE, Header, read_episodes, write_episodes
from af_datasets.storage.store import LocalStore
from af_datasets.storage.writing import describe
from af_datasets.tasks.pins import origin_of
from af_datasets.tasks.task import Task

# What reading a malformed archive, metadata or hdf5 file raises.
_MALFORMED = (
    OSError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
    AssertionError,
    zipfile.BadZipFile,
    zlib.error,
)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class NotFetchedError(DatasetError):
    """No mirror gave what was asked for. The message has each one's reason."""


def fetch_dataset(store: LocalStore, task: Task | None, mirrors: list[Mirror]) -> None:
    """Install the dataset into a store that is held for writing."""

    def install(mirror: Mirror) -> None:
        offer = read_index(mirror).datasets.get(store.dataset_id)
        if offer is None:
            raise DatasetError("it is not in the index")
        archive, unpacked = download(mirror, offer.archive, store.downloads), store.scratch / "unpacked"
        try:
            _unpack(archive, unpacked)
            store.publish(_rewrite(unpacked, store, task), None)
        except _MALFORMED as error:
            if getattr(error, "errno", None) in _NO_ROOM:
                raise
            raise DatasetError(f"its archive cannot be installed ({error!r})") from error
        finally:
            archive.unlink(missing_ok=True)
            shutil.rmtree(store.draft / "data", ignore_errors=True)  # the next source starts afresh

    _from_any(mirrors, store.dataset_id, install)


def fetch_ground_truth(store: LocalStore, manifest: Manifest, mirrors: list[Mirror]) -> None:
    def install(mirror: Mirror) -> None:
        offer = read_index(mirror).datasets.get(store.dataset_id)
        if offer and not offer.ground_truth:
            raise DatasetError("the dataset was exported without it")
        if not offer or not offer.ground_truth or offer.ground_truth.sha256 != manifest.ground_truth_sha256:
            raise DatasetError("the index has none for this copy")
        store.keep_ground_truth(manifest, download(mirror, offer.ground_truth, store.downloads))

    _from_any(mirrors, f"the ground truth of {store.dataset_id}", install)


def _from_any(mirrors: list[Mirror], what: str, install: Callable[[Mirror], None]) -> None:
    reasons: list[str] = []
    for mirror in mirrors:
        try:
            install(mirror)
        except DiskError:
            raise
        except DatasetError as error:
            reasons.append(f"The mirror {mirror.name} did not give {what}: {str(error).rstrip('.')}.")
        else:
            for reason in reasons:
                say(reason)
            return
    raise NotFetchedError(" ".join(reasons))


def _unpack(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as members:
        if strangers := set(members.namelist()) - set(ARCHIVE_MEMBERS):
            raise DatasetError(
                f"its archive holds {min(strangers)!r}, which is no file of a dataset's folder"
            )
        if sum(member.file_size for member in members.infolist()) > min(
            LARGEST_FILE, shutil.disk_usage(archive).free
        ):
            raise DatasetError("its archive unpacks to more than this disk has room for")
        for name in ARCHIVE_MEMBERS:
            members.extract(name, folder)


def _rewrite(unpacked: Path, store: LocalStore, task: Task | None) -> Manifest:
    """Copy the episodes into files of our own writing, so that nothing else comes along."""
    theirs = Manifest.read(unpacked, store.dataset_id)
    if origin_of(store.dataset_id, theirs.content_sha256, theirs.ground_truth_sha256) == "local-regeneration":
        raise DatasetError("its copy is not the one that the catalog pins")
    check_self_contained(unpacked / EPISODES_FILE, 100 * LARGEST_FILE)
    header, content = header_of(task) if task else _distrusted(Header.read(unpacked, theirs)), ContentHash()

    def episodes() -> Iterator[tuple[Episode, None]]:
        for episode in read_episodes(unpacked):
            content.add(episode)
            yield episode, None

    lengths = write_episodes(store.draft, header, episodes())
    if content.hexdigest() != theirs.content_sha256:
        raise DatasetError("its episodes do not match their content hash")
    manifest = describe(store.draft, header, lengths, content, theirs.ground_truth_sha256)
    return manifest.model_copy(update={"versions": theirs.versions})


def _distrusted(header: Header) -> Header:
    if header.env_spec and not if_trusted(header.env_spec):
        say(f"{header.env_spec.id} is not registered here as described, so this copy has no environment.")
    return replace(
        header, env_spec=if_trusted(header.env_spec), evaluation_spec=if_trusted(header.evaluation_spec)
    )
