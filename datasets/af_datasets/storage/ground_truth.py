"""The file of true actions, simulator states and seeds, which no agent may see."""

import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from af_datasets.errors import DatasetError
from af_datasets.storage.episodes import Episode, Pair, Withheld
from af_datasets.types import Array

FORMAT_VERSION = 1


@dataclass(frozen=True)
class GroundTruth:
    seeds: Array  # one for each episode
    states: Array  # one for each row of the observations
    actions: Array  # one for each transition
    known: Array

    @classmethod
    def of(cls, episodes: list[Withheld]) -> "GroundTruth":
        return cls(
            np.array([episode.seed for episode in episodes], dtype=np.int64),
            np.concatenate([episode.states for episode in episodes]),
            np.concatenate([episode.actions for episode in episodes]),
            np.concatenate([episode.known for episode in episodes]),
        )

    def beside(self, episodes: Iterable[Episode]) -> Iterator[Pair]:
        """Each of a dataset's episodes, with its part of the truth."""
        start = 0
        for number, episode in enumerate(episodes):
            end = start + len(episode)
            states = self.states[start + number : end + number + 1]
            yield (
                episode,
                Withheld(int(self.seeds[number]), states, self.actions[start:end], self.known[start:end]),
            )
            start = end

    def write(self, path: Path) -> None:
        """An .npz whose bytes follow from its numbers alone, so that the catalog can pin its hash."""
        with zipfile.ZipFile(path, "w") as archive:
            for name, array in {"format_version": np.array(FORMAT_VERSION), **vars(self)}.items():
                member = zipfile.ZipInfo(f"{name}.npy")
                member.create_system, member.file_size = 3, array.nbytes
                with archive.open(member, "w") as stream:
                    np.save(stream, np.array(array, order="C", copy=None), allow_pickle=False)

    @classmethod
    def read(cls, path: Path) -> "GroundTruth":
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return cls(*(arrays[field.name] for field in fields(cls)))
        except (ValueError, KeyError, zipfile.BadZipFile) as error:
            raise DatasetError(f"{path} is not a ground-truth file: {error}") from error
