"""What every reader gives: episodes that remember where in a file they came from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from gymnasium.envs.registration import EnvSpec

from af_datasets.errors import DatasetError
from af_datasets.frames import FrameFile, Frames, deflated
from af_datasets.types import Array, Observations

# Tables and arrays are read into memory. Video and Minari's frames are streamed, and have no such limit.
LARGEST_BYTES = 8 * 10**9
LARGEST_SIDE = 4096


@dataclass
class Run:
    """One episode: T+1 observations, and T of the rest."""

    observations: Observations
    rows: Array  # each observation's place in its file, for messages
    rewards: Array | None = None
    actions: Array | None = None  # NaN where one is missing
    terminated: bool = False
    demonstrator: str | None = None


@dataclass
class Log:
    """One input file."""

    path: Path
    unit: str = "row"
    runs: list[Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Whether the flag that was read as a termination is also set by a time-out.
    flags_time_outs: Literal["never", "perhaps", "always"] = "never"
    env_spec: EnvSpec | None = None

    def fault(self, message: str, row: int | None = None) -> DatasetError:
        return DatasetError(f"{self.path}{'' if row is None else f', {self.unit} {row}'}: {message}")

    def check_size(self, size: int) -> None:
        if size > LARGEST_BYTES:
            raise self.fault(
                f"{size / 1e9:.1f} GB is over the limit of {LARGEST_BYTES / 1e9:g} GB a file. Split it."
            )


class Spool:
    """Deflates frames into a scratch file as they come, so that memory holds one at a time."""

    def __init__(self, path: Path) -> None:
        path.touch()
        self._path, self._reader = path, FrameFile(path)

    def add(self, frames: Iterable[Array]) -> Frames:
        shape: tuple[int, ...] = (0, 0, 0)
        with self._path.open("ab") as file:
            ends = [file.tell()]
            for frame in frames:
                shape = frame.shape
                ends.append(ends[-1] + file.write(next(deflated([frame]))))
        return Frames(self._reader, np.column_stack([ends[:-1], ends[1:]]), shape)
