"""Where a dataset lives on disk, and how it gets there whole or not at all.

Minari skips hidden folders, so work in progress and the ground truth stay out of its sight. The
ground truth is also outside the dataset's folder, so that sharing the folder shares no actions.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from minari.storage import get_dataset_path

from af_datasets.errors import DatasetError
from af_datasets.ground_truth import GroundTruth
from af_datasets.manifest import FILE_NAME, Manifest
from af_datasets.progress import say

# Stricter than Minari, whose listing of all datasets breaks on one odd folder.
_ID = re.compile(r"(?:\w[\w-]+(?<!-v\d)/)*\w[\w-]*-v(?:0|[1-9]\d*)", re.ASCII)


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DatasetError(
            f"Cannot write datasets: {error}. Set MINARI_DATASETS_PATH to a writable folder with free space."
        ) from error


class Slot:
    """The place of one dataset id under Minari's root."""

    def __init__(self, dataset_id: str) -> None:
        if not _ID.fullmatch(dataset_id) or "data" in dataset_id.split("/"):
            raise DatasetError(
                f"{dataset_id!r} is not a dataset id. Write it like my-lab/cartpole-v0, in letters, digits, "
                "- and _, and with no part called 'data'."
            )
        with _disk_errors():
            root = get_dataset_path()
        self.dataset_id = dataset_id
        self.folder: Path = root / dataset_id
        self._truth_folder: Path = root / ".af-ground-truth" / dataset_id
        self._work: Path = root / ".af-work" / dataset_id
        self._draft, self._replaced = self._work / "draft", self._work / "replaced"

    @classmethod
    def holds_ours(cls, dataset_id: str) -> bool:
        return bool(_ID.fullmatch(dataset_id)) and (get_dataset_path(dataset_id) / FILE_NAME).exists()

    def exists(self) -> bool:
        return self.folder.exists()

    def checked_manifest(self) -> Manifest:
        """The manifest, once the files match it: hdf5 reads damaged bytes without complaint."""
        manifest = Manifest.read(self.folder, self.dataset_id)
        for name, sha256 in manifest.files.items():
            manifest.check_file(self.folder / name, sha256)
        return manifest

    def ground_truth(self, manifest: Manifest) -> GroundTruth:
        path = self.ground_truth_path(manifest)
        manifest.check_file(path, manifest.ground_truth_sha256)
        return GroundTruth.read(path)

    def ground_truth_path(self, manifest: Manifest) -> Path:
        # Named by its hash, so that a new one never overwrites that of the dataset still in place.
        return self._truth_folder / f"{manifest.ground_truth_sha256[:16]}.npz"

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Wait for other writers, and give an empty folder to build in."""
        with _disk_errors():
            self._work.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._work / "lock")
            try:
                lock.acquire(timeout=0)
            except Timeout:
                say(f"Waiting for another process that is writing {self.dataset_id}")
                lock.acquire()
            try:
                self._tidy()
                self._draft.mkdir()
                yield self._draft
            finally:
                self._tidy()
                lock.release()

    def publish(self, manifest: Manifest, ground_truth: Path) -> None:
        """Move the draft into place. The last rename is the one moment at which it appears."""
        manifest.write(self._draft)
        for path in self._draft.rglob("*"):
            if path.is_file():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
        self._truth_folder.mkdir(parents=True, exist_ok=True)
        current_truth = ground_truth.replace(self.ground_truth_path(manifest))
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        if self.exists():
            self.folder.rename(self._replaced)
        self._draft.rename(self.folder)
        for stale in set(self._truth_folder.glob("*.npz")) - {current_truth}:
            stale.unlink()

    def _tidy(self) -> None:
        """Clear away after a writer, and put back a dataset that one was killed while replacing."""
        if self._replaced.exists() and self._draft.exists() and not self.exists():
            self._replaced.rename(self.folder)
        for leftover in (self._replaced, self._draft):
            shutil.rmtree(leftover, ignore_errors=True)
