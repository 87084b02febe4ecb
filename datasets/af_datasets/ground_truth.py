"""The file of true actions, simulator states and seeds, which no agent may see."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from af_datasets.collection import Withheld
from af_datasets.types import Array

FORMAT_VERSION = 1


@dataclass(frozen=True)
class GroundTruth:
    seeds: Array  # one for each episode
    states: Array  # one for each row of the observations
    actions: Array  # one for each transition

    @classmethod
    def of(cls, episodes: list[Withheld]) -> "GroundTruth":
        return cls(
            np.array([episode.seed for episode in episodes], dtype=np.int64),
            np.concatenate([episode.states for episode in episodes]),
            np.concatenate([episode.actions for episode in episodes]),
        )

    def write(self, path: Path) -> None:
        np.savez_compressed(path, format_version=FORMAT_VERSION, **vars(self))

    @classmethod
    def read(cls, path: Path) -> "GroundTruth":
        with np.load(path, allow_pickle=False) as arrays:
            return cls(arrays["seeds"], arrays["states"], arrays["actions"])
