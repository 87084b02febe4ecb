"""Named arrays in NPZ or HDF5, laid out as imitation, stable-baselines, OGBench or D4RL do."""

import zipfile
import zlib
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from af_datasets.hdf5 import check_self_contained
from af_datasets.importing.flat import Steps, cut
from af_datasets.importing.logs import LARGEST_BYTES, Log, Run
from af_datasets.types import Array


def read_npz(path: Path, horizon: int | None) -> Log:
    log = Log(path)
    try:
        with zipfile.ZipFile(path) as archive:
            log.check_size(sum(member.file_size for member in archive.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            _read(_Columns(log, arrays), horizon)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise log.fault(f"it is not a whole NPZ file ({error}).") from error
    return log


def read_hdf5(path: Path, horizon: int | None) -> Log:
    log = Log(path)
    try:
        check_self_contained(path, LARGEST_BYTES)
        with h5py.File(path, "r") as file:
            _read(_Columns(log, file), horizon)
    except (OSError, RuntimeError) as error:
        raise log.fault(f"it is not a whole HDF5 file ({error}).") from error
    return log


class _Columns:
    """Reads only the arrays that are asked for, so a pickled one beside them does no harm."""

    def __init__(self, log: Log, arrays: Mapping[str, Any]) -> None:
        self.log, self.names, self._arrays = log, set(arrays), arrays

    def get(self, name: str, length: int | None = None) -> Array:
        try:
            array = np.asarray(self._arrays[name])
        except (ValueError, TypeError, MemoryError) as error:
            raise self.log.fault(
                f"{name} is ragged, pickled or cut short, and is not loaded ({error})."
            ) from error
        if array.dtype.kind not in "biuf" or array.ndim == 0:
            raise self.log.fault(f"{name} is not an array of numbers.")
        if length is not None and len(array) != length:
            raise self.log.fault(f"{name} has {len(array):,} rows where {length:,} are needed.")
        return array

    def optional(self, name: str, length: int) -> Array | None:
        return self.get(name, length) if name in self.names else None

    def flags(self, name: str, length: int) -> Array:
        values = self.get(name, length).reshape(length, -1) if name in self.names else np.zeros((length, 1))
        if len(odd := np.flatnonzero(~np.isin(values, (0, 1)).all(axis=1))) or values.shape[1] != 1:
            raise self.log.fault(f"{name} must be one 0 or 1 a row.", odd[0] if len(odd) else None)
        return values[:, 0].astype(bool)


def _read(columns: _Columns, horizon: int | None) -> None:
    name = "obs" if "obs" in columns.names else "observations"
    if name not in columns.names or not columns.names & {
        "indices",
        "episode_starts",
        "terminals",
        "timeouts",
    }:
        raise columns.log.fault(
            f"its arrays ({', '.join(sorted(columns.names)[:12])}) are in no known layout. Expected obs with "
            "indices (imitation) or episode_starts (stable-baselines), or observations with terminals "
            "(D4RL, OGBench)."
        )
    observations = columns.get(name)
    if not observations.size:
        raise columns.log.fault("it holds no observations.")
    if "indices" in columns.names:
        _imitation(columns, observations)
    else:
        cut(columns.log, _flat_steps(columns, observations, horizon))


def _imitation(columns: _Columns, observations: Array) -> None:
    """T+1 observations an episode. `indices` are the split points, counted in steps."""
    log, splits = columns.log, columns.get("indices").astype(np.int64).ravel()
    steps = len(observations) - len(splits) - 1
    bounds = np.array([0, *splits, steps])
    if (np.diff(bounds) < 1).any():
        raise log.fault(f"indices must rise, and stay below the {steps:,} steps that obs holds.")
    actions, rewards = columns.optional("acts", steps), columns.optional("rews", steps)
    terminal, log.flags_time_outs = columns.flags("terminal", len(splits) + 1), "always"
    for number, (start, end) in enumerate(pairwise(bounds)):
        rows = np.arange(start + number, end + number + 1)
        paid, taken = (None if column is None else column[start:end] for column in (rewards, actions))
        log.runs.append(Run(observations[rows[0] : rows[-1] + 1], rows, paid, taken, bool(terminal[number])))


def _flat_steps(columns: _Columns, observations: Array, horizon: int | None) -> Steps:
    count, names = len(observations), columns.names
    terminals, timeouts = columns.flags("terminals", count), columns.flags("timeouts", count)
    last = terminals | timeouts | np.roll(columns.flags("episode_starts", count), -1)
    # OGBench has no rewards, and its `terminals` marks a trajectory's final observation.
    is_ogbench = not names & {"rewards", "timeouts", "next_observations", "episode_starts"}
    if not is_ogbench and not names & {"timeouts", "episode_starts"}:
        columns.log.flags_time_outs = "perhaps"
        if horizon:
            starts = np.maximum.accumulate(np.where(np.roll(last, 1), np.arange(count), 0))
            last |= (np.arange(count) - starts + 1) % horizon == 0
        elif "next_observations" not in names:
            raise columns.log.fault("nothing in it marks time-outs. Give --env, whose time limit then does.")
    return Steps(
        observations,
        rows=np.arange(count),
        last=last,
        terminal=terminals & ~timeouts & (not is_ogbench),
        only_observation=np.full(count, is_ogbench),
        rewards=columns.optional("rewards", count),
        actions=columns.optional("actions", count),
        next_observations=columns.optional("next_observations", count),
    )
