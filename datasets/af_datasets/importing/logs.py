"""What an import is asked for, and what it gathers: episodes that remember where they came from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from af_datasets.errors import DatasetError, disk_errors
from af_datasets.frames import FrameFile, Frames, deflated
from af_datasets.types import Array, Observations

# Of what is held in memory. Frames go to a spool, a video's one by one and others an episode at a time.
LARGEST_BYTES = 8 * 10**9
LARGEST_SIDE = 4096
ROWS_A_SHARD = 2**40  # joined files number their rows from multiples of this

# Whether the flag that was read as a termination is also set by a time-out.
FlagsTimeOuts = Literal["never", "perhaps", "always"]


@dataclass(frozen=True)
class Source:
    """A file, a group in one, or several files that were joined."""

    path: Path
    unit: str = "row"
    group: str = ""
    shards: tuple["Source", ...] = ()

    def shard_of(self, row: int) -> tuple["Source", int]:
        """The file that a row came from, and its place there."""
        return (self.shards[row // ROWS_A_SHARD], row % ROWS_A_SHARD) if self.shards else (self, row)

    def place(self, row: int | None = None, file: str | None = None) -> str:
        parts = (
            str(self.path) if file is None else file,
            self.group,
            "" if row is None else f"{self.unit} {row}",
        )
        return ", ".join(filter(None, parts))

    def fault(self, message: str, row: int | None = None) -> DatasetError:
        source, row = (self, None) if row is None else self.shard_of(row)
        return DatasetError(f"{source.place(row)}: {message}")

    def check_size(self, size: int) -> None:
        if size > LARGEST_BYTES:
            raise self.fault(f"it unpacks to over the limit of {LARGEST_BYTES / 1e9:g} GB. Split it.")


@dataclass
class Run:
    """One episode: T+1 observations unless the final one is missing, and T of the rest."""

    source: Source
    observations: Observations
    rows: Array  # T+1 places in its source, for messages
    rewards: Array | None = None
    actions: Array | None = None  # NaN where one is missing
    terminated: bool = False
    demonstrator: str | None = None

    def __len__(self) -> int:
        return len(self.rows) - 1

    @property
    def final_missing(self) -> bool:
        return len(self.observations) == len(self)


@dataclass
class Log:
    """One input: a file or a folder."""

    path: Path
    runs: list[Run] = field(default_factory=list)
    env_spec: EnvSpec | None = None
    flags_time_outs: FlagsTimeOuts = "never"
    flag_keys: str = ""  # those of terminations and of time-outs
    on_arrival: set[str] | None = None  # what its placeholders have shown a row to hold for the step into it
    coordinate_keys: list[str] = field(default_factory=list)  # the key of each number of an observation
    bytes_held: int = 0
    _notes: dict[str, tuple[int, str]] = field(default_factory=dict)

    def note(self, message: str) -> None:
        self._notes.setdefault(message, (0, ""))

    def tally(self, message: str, source: Source, rows: Array) -> None:
        """One note for all rows ever given with this message, which has {count}, {first} and <one|more>."""
        if len(rows):
            source, row = source.shard_of(rows[0])
            file = "" if source.path == self.path else str(source.path).removeprefix(str(self.path))[1:]
            count, first = self._notes.get(message, (0, source.place(row, file)))
            self._notes[message] = count + len(rows), first

    def notes(self) -> list[str]:
        return [_filled(message, *tally) if tally[0] else message for message, tally in self._notes.items()]


def _filled(message: str, count: int, first: str) -> str:
    worded = re.sub(r"<([\w ]*)\|([\w ]*)>", lambda forms: forms[1 if count == 1 else 2], message)
    return worded.replace("{count}", f"{count:,}").replace("{first}", first)


class Spool:
    """Deflates frames into a scratch file as they come, so that memory holds one at a time."""

    def __init__(self, path: Path) -> None:
        path.touch()
        self._path, self._reader = path, FrameFile(path)

    def add(self, frames: Iterable[Array]) -> Frames:
        shape: tuple[int, ...] = (0, 0, 0)
        with disk_errors(), self._path.open("ab") as file:
            ends = [file.tell()]
            for frame in frames:
                shape = frame.shape
                ends.append(ends[-1] + file.write(next(deflated([frame]))))
        return Frames(self._reader, np.column_stack([ends[:-1], ends[1:]]), shape)


@dataclass
class Request:
    """The user's options, and what the inputs of one import have to agree on."""

    keys: dict[str, list[str]]  # the names given for each role
    reward_on_arrival: bool
    decimal: str | None
    image_size: int | None
    horizon: int | None
    observation_shape: tuple[int, ...] | None  # the environment's
    has_text: bool  # whether any input is a CSV or TSV file
    spool: Spool
    separator: str | None = None
    episode_axis: str | None = None
    # The environment's, where it flattens a Dict or a Tuple.
    observation_parts: dict[str, gym.Space[Any]] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)  # the options that had an effect
    first_keys: dict[str, list[str]] = field(default_factory=dict)  # of each vector, in the first table
