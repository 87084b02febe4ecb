"""The manifest: what a dataset holds, and the hashes that prove it."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from af_datasets.errors import DatasetError, damaged
from af_datasets.frames import Frames
from af_datasets.storage.episodes import Episode
from af_datasets.tasks.pins import Origin

# Version 2 adds episodes without a final observation. Any other dataset is written as version 1.
FORMAT_VERSION = 2
FILE_NAME = "manifest.json"


class Manifest(BaseModel, frozen=True):
    format_version: int
    dataset_id: str
    env_id: str | None
    demonstrators: list[str]
    episodes: int
    steps: int
    content_sha256: str  # of the numbers themselves, whatever hdf5 library stored them
    files: dict[str, str]
    ground_truth_sha256: str
    versions: dict[str, str]
    origin: Origin
    has_rewards: bool
    frame_stack: int
    based_on: str | None  # the catalog task whose episodes these are
    notes: list[str]  # what an import had to drop or decide

    def write(self, folder: Path) -> None:
        (folder / FILE_NAME).write_bytes(_sealed(self.model_dump()))

    @classmethod
    def read(cls, folder: Path, dataset_id: str) -> "Manifest":
        try:
            stored = (folder / FILE_NAME).read_bytes()
            fields = json.loads(stored)
            del fields["sha256"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise damaged(dataset_id, f"{folder / FILE_NAME} is missing or unreadable") from error
        if _sealed(fields) != stored:
            raise damaged(dataset_id, f"{folder / FILE_NAME} has been changed")
        if fields.get("format_version") not in range(1, FORMAT_VERSION + 1):
            raise DatasetError(
                f"{dataset_id} has format version {fields.get('format_version')}, and this release reads "
                f"versions up to {FORMAT_VERSION}. Upgrade af-envs."
            )
        try:
            manifest = cls.model_validate(fields)
        except ValidationError as error:
            raise damaged(dataset_id, f"{folder / FILE_NAME} is incomplete") from error
        if manifest.dataset_id != dataset_id:
            raise damaged(dataset_id, f"its folder holds {manifest.dataset_id}")
        return manifest

    def check_file(self, path: Path, expected_sha256: str) -> None:
        if not path.is_file():
            raise damaged(self.dataset_id, f"{path} is missing")
        if file_sha256(path) != expected_sha256:
            raise damaged(self.dataset_id, f"{path} has been changed")


def _sealed(fields: dict[str, Any]) -> bytes:
    """One spelling, which carries its own hash: a changed byte of the manifest shows as well."""
    seal = hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
    return json.dumps(fields | {"sha256": seal}, sort_keys=True, indent=2).encode() + b"\n"


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class ContentHash:
    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self.format_version = 1  # the oldest that holds these episodes

    def add(self, episode: Episode) -> None:
        observations = episode.observations
        header = [episode.demonstrator_id, episode.terminated, observations.dtype.name, observations.shape]
        if episode.final_missing:
            header.append("final_missing")
            self.format_version = 2
        self._hash.update(json.dumps(header).encode())
        for part in observations if isinstance(observations, Frames) else [observations]:
            self._hash.update(part.tobytes())
        self._hash.update(episode.rewards.tobytes())

    def hexdigest(self) -> str:
        return self._hash.hexdigest()
