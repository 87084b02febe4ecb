"""Writes a mirror: a flat folder of files that any web server, shared disk or dataset hub can serve."""

import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from io import BufferedIOBase
from pathlib import Path

from filelock import FileLock

from af_datasets.errors import DatasetError
from af_datasets.loading.obtaining import Stored
from af_datasets.mirrors.index import ARCHIVE_MEMBERS, FORMAT_VERSION, INDEX_FILE, Download, Index, Offer
from af_datasets.progress import say
from af_datasets.types import atomic_write

_GROUND_TRUTH = "ground-truth.npz"


def export(dataset_ids: str | Iterable[str], folder: str | Path, *, ground_truth: bool | None = None) -> Path:
    """Add the datasets to the mirror in `folder`, which may be new. Other datasets in it stay.

    By default, the ground truth (true actions, states and seeds) is published for catalog datasets and not
    for your own. One that is not published now is removed from the folder.
    """
    folder = Path(folder)
    datasets = [
        Stored.obtain(dataset_id)
        for dataset_id in ([dataset_ids] if isinstance(dataset_ids, str) else dataset_ids)
    ]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            index = _existing_index(folder)
            for stored in datasets:
                earlier = index.datasets.get(stored.store.dataset_id)
                index.datasets[stored.store.dataset_id] = _offer(stored, folder, ground_truth, earlier)
            files = [
                file
                for offer in index.datasets.values()
                for file in (offer.archive, offer.ground_truth)
                if file
            ]
            # The index comes last, so that it never names a file which is not there yet.
            with atomic_write(folder / "SHA256SUMS") as sums:
                sums.writelines(f"{file.sha256}  {file.name}\n".encode() for file in files)
            with atomic_write(folder / INDEX_FILE) as listing:
                listing.write(f"{index.model_dump_json(indent=2)}\n".encode())
            for stored in datasets:
                _withdraw_ground_truth(stored.store.dataset_id, folder, {file.name for file in files})
    except OSError as error:
        raise DatasetError(f"Cannot write the mirror {folder}: {error}") from error
    return folder


def _existing_index(folder: Path) -> Index:
    if not (folder / INDEX_FILE).exists():
        return Index(format_version=FORMAT_VERSION, datasets={})
    try:
        return Index.parse((folder / INDEX_FILE).read_bytes())
    except DatasetError as error:
        raise DatasetError(f"{folder} is in use for something else: {error}. Name another folder.") from error


def _offer(stored: Stored, folder: Path, ground_truth: bool | None, earlier: Offer | None) -> Offer:
    dataset_id = stored.store.dataset_id
    say(f"Exporting {dataset_id}")
    if stored.manifest.origin == "local-regeneration":
        say("This copy is a local regeneration. Downloads take only the bits that the catalog pins.")
        if earlier:
            say("The copy that is already in the mirror stays.")
            return earlier

    def keep(content: BufferedIOBase, suffix: str) -> Download:
        content.seek(0)
        sha256 = hashlib.file_digest(content, "sha256").hexdigest()
        path = folder / f"{_stem(dataset_id)}.{sha256[:12]}.{suffix}"
        content.seek(0)
        with atomic_write(path) as file:
            shutil.copyfileobj(content, file)
        return Download(name=path.name, size=path.stat().st_size, sha256=sha256)

    # A file is named after its hash, so the archive is packed before it has a name.
    with tempfile.TemporaryFile(dir=folder) as packed:
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for name in ARCHIVE_MEMBERS:
                archive.write(stored.store.folder / name, name)
        offer = Offer(archive=keep(packed, "zip"), ground_truth=None)
    if ground_truth is None and stored.manifest.origin == "own":
        say("Its true actions are left out. Publish them with --ground-truth (ground_truth=True).")
    elif ground_truth is not False:
        if stored.seek_ground_truth():
            path = stored.store.ground_truth_path(stored.manifest)
            stored.manifest.check_file(path, stored.manifest.ground_truth_sha256)
            with path.open("rb") as truth:
                offer.ground_truth = keep(truth, _GROUND_TRUTH)
        elif (
            earlier and (kept := earlier.ground_truth) and kept.sha256 == stored.manifest.ground_truth_sha256
        ):
            offer.ground_truth = kept
        elif ground_truth:
            raise DatasetError(stored.why_no_ground_truth())
        else:
            say(f"It is exported without its ground truth. {stored.why_no_ground_truth()}")
    return offer


def _stem(dataset_id: str) -> str:
    return dataset_id.replace("/", "--")


def _withdraw_ground_truth(dataset_id: str, folder: Path, listed: set[str]) -> None:
    """A host serves every file of the folder, whether or not the index names it."""
    for path in folder.glob(f"{_stem(dataset_id)}.*.{_GROUND_TRUTH}"):
        if path.name not in listed:
            path.unlink()
            say(f"Removed the earlier {path}. If you have uploaded it, remove it there too.")
