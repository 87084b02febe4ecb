"""Writes a mirror: a flat folder of files that any web server, shared disk or dataset hub can serve."""

import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from af_datasets.errors import DatasetError
from af_datasets.manifest import file_sha256
from af_datasets.mirrors.index import ARCHIVE_MEMBERS, FORMAT_VERSION, INDEX_FILE, Download, Index, Offer
from af_datasets.progress import say
from af_datasets.stored import Stored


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
            _replace(folder / "SHA256SUMS", "".join(f"{file.sha256}  {file.name}\n" for file in files))
            _replace(folder / INDEX_FILE, index.model_dump_json(indent=2) + "\n")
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
    dataset_id, draft = stored.store.dataset_id, folder / ".draft"
    say(f"Exporting {dataset_id}")
    if stored.manifest.origin == "local-regeneration":
        say("This copy is a local regeneration. Downloads take only the bits that the catalog pins.")

    def keep(suffix: str) -> Download:
        sha256 = file_sha256(draft)
        kept = draft.replace(folder / f"{dataset_id.replace('/', '--')}.{sha256[:12]}.{suffix}")
        return Download(name=kept.name, size=kept.stat().st_size, sha256=sha256)

    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in ARCHIVE_MEMBERS:
            archive.write(stored.store.folder / name, name)
    offer = Offer(archive=keep("zip"), ground_truth=None)
    if ground_truth:
        stored.ground_truth()
        shutil.copyfile(stored.store.ground_truth_path(stored.manifest), draft)
        offer.ground_truth = keep("ground-truth.npz")
    return offer


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(".draft")
    draft.write_text(text, encoding="utf-8", newline="\n")
    draft.replace(path)
