"""Where a dataset lives on disk, and how it gets there whole or not at all.

Minari skips hidden folders, so work in progress and the ground truth stay out of its sight. The
ground truth is also outside the dataset's folder, so that sharing the folder shares no actions.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout
from minari.namespace import NAMESPACE_METADATA_FILENAME, NAMESPACE_REGEX
from minari.storage import get_dataset_path

from af_datasets.errors import DatasetError, DiskError, disk_errors
from af_datasets.progress import say
from af_datasets.storage.ground_truth import GroundTruth
from af_datasets.storage.manifest import Manifest, file_sha256

# Stricter than Minari, whose listing of all datasets breaks on one odd folder.
_ID = re.compile(r"(?:(?![\w-]*-v\d+/)\w[\w-]*/)*\w[\w-]*-v(?:0|[1-9]\d*)", re.ASCII)


def is_dataset_id(text: str) -> bool:
    return bool(_ID.fullmatch(text)) and "data" not in text.split("/")


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


class LocalStore:
    """The place of one dataset id under Minari's root."""

    def __init__(self, dataset_id: str, root: Path | None = None) -> None:
        if not is_dataset_id(dataset_id):
            raise DatasetError(
                f"{dataset_id!r} is not a dataset id. Write it like my-lab/cartpole-v0, in letters, digits, "
                "- and _, and with no part called 'data'."
            )
        with disk_errors():
            root = root or get_dataset_path().absolute()  # Minari cannot write under a relative one
        self.dataset_id, self.root = dataset_id, root
        self.folder: Path = root / dataset_id
        self._truth_folder: Path = root / ".af-ground-truth" / dataset_id
        self._work: Path = root / ".af-work" / dataset_id
        self.draft, self._replaced = self._work / "draft", self._work / "replaced"
        self.scratch = self._work / "scratch"  # for a writer's own use
        self.downloads = self._work / "downloads"  # outlasts a writer, so that the next can resume them
        self.cache = self._work / "cache"  # for readers; whatever is in it can be made again

    def exists(self) -> bool:
        return self.folder.exists()

    def stand_in(self) -> "LocalStore":
        """The place of a copy generated here, beside a download that this platform cannot reproduce."""
        return LocalStore(self.dataset_id, self.root / ".af-regenerated")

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
    def writing(self) -> Iterator[None]:
        """Wait for other writers, and empty `draft` and `scratch` for this one."""
        with disk_errors():
            self._work.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._work / "lock")
            try:
                lock.acquire(timeout=0)
            except Timeout:
                say(f"Waiting for another process that is writing {self.dataset_id}")
                lock.acquire()
            try:
                self._tidy()
                self.draft.mkdir()
                self.scratch.mkdir()
                yield
            except (OSError, DiskError):
                shutil.rmtree(self.downloads, ignore_errors=True)
                raise
            finally:
                self._tidy()
                lock.release()

    def publish(self, manifest: Manifest, truth: Path | None) -> None:
        """Move the draft into place, after its ground truth unless that is to be fetched later."""
        if manifest.origin == "local-regeneration" and (pinned := self._intact_pinned_copy()):
            say(f"The pinned copy in {self.folder} is intact, and stays. The new one is kept beside it.")
            # A damaged ground truth has to go, or it would never be fetched again.
            path = self.ground_truth_path(pinned)
            if path.exists() and file_sha256(path) != pinned.ground_truth_sha256:
                path.unlink()
            self.publish_stand_in(manifest, truth)
            return
        manifest.write(self.draft)
        if truth is not None:
            self.keep_ground_truth(manifest, truth)
        self.publish_plain()
        for stale in set(self._truth_folder.glob("*.npz")) - {self.ground_truth_path(manifest)}:
            stale.unlink()

    def publish_stand_in(self, manifest: Manifest, truth: Path | None) -> None:
        other = self.stand_in()
        with other.writing():
            other.draft.rmdir()
            self.draft.rename(other.draft)
            other.publish(manifest, truth)

    def _intact_pinned_copy(self) -> Manifest | None:
        with suppress(DatasetError):
            if (manifest := self.checked_manifest()).origin == "pinned":
                return manifest
        return None

    def keep_ground_truth(self, manifest: Manifest, file: Path) -> None:
        _flush(file)
        self._truth_folder.mkdir(parents=True, exist_ok=True)
        file.replace(self.ground_truth_path(manifest))

    def publish_plain(self) -> None:
        """The last rename is the one moment at which the dataset appears."""
        for path in self.draft.rglob("*.*"):
            _flush(path)
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        self._register_namespaces()
        if self.exists():
            self.folder.rename(self._replaced)
        self.draft.rename(self.folder)
        shutil.rmtree(self.downloads, ignore_errors=True)

    def _register_namespaces(self) -> None:
        """As Minari's create_namespace does, which two processes cannot call at once."""
        for namespace, folder in zip(
            PurePosixPath(self.dataset_id).parents[:-1], self.folder.parents, strict=False
        ):
            if (
                NAMESPACE_REGEX.fullmatch(str(namespace))
                and not (folder / NAMESPACE_METADATA_FILENAME).exists()
            ):
                (self.scratch / "namespace").write_text("{}")
                (self.scratch / "namespace").replace(folder / NAMESPACE_METADATA_FILENAME)

    def recover(self) -> None:
        """Put back a dataset that a writer was killed while replacing."""
        if self._replaced.exists() and not self.exists():
            with self.writing():
                return

    def _tidy(self) -> None:
        """Clear away after a writer, and put back a dataset that one was killed while replacing."""
        if self._replaced.exists() and self.draft.exists() and not self.exists():
            self._replaced.rename(self.folder)
        for leftover in (self._replaced, self.draft, self.scratch):
            shutil.rmtree(leftover, ignore_errors=True)
