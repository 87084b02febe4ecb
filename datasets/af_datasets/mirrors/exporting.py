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
from af_datasets.mirrors.index import ARCHIVE_MEMBERS, FORMAT_VERSION, INDEX_FILE, Download, Index, Offer
from af_datasets.progress import say
from af_datasets.stored import Stored
from af_datasets.types import atomic_write


def export(dataset_ids: str | Iterable[str], folder: str | Path, *, ground_truth: bool = True) -> Path:
    """Add the datasets to the mirror in `folder`, which may be new. Those already in it stay."""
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
                index.datasets[stored.store.dataset_id] = _offer(stored, folder, ground_truth)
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


def _offer(stored: Stored, folder: Path, ground_truth: bool) -> Offer:
    dataset_id = stored.store.dataset_id
    say(f"Exporting {dataset_id}")
    if stored.manifest.origin == "local-regeneration":
        say("This copy is a local regeneration. Downloads take only the bits that the catalog pins.")

    def keep(content: BufferedIOBase, suffix: str) -> Download:
        content.seek(0)
        sha256 = hashlib.file_digest(content, "sha256").hexdigest()
        path = folder / f"{dataset_id.replace('/', '--')}.{sha256[:12]}.{suffix}"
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
    if ground_truth:
        stored.ground_truth()
        with stored.store.ground_truth_path(stored.manifest).open("rb") as truth:
            offer.ground_truth = keep(truth, "ground-truth.npz")
    return offer
