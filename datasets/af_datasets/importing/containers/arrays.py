"""Named arrays in NPZ, NPY and HDF5 files."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from af_datasets.importing import presets
from af_datasets.importing.logs import LARGEST_BYTES, Log, Request, Source
from af_datasets.importing.names import USUAL, fits
from af_datasets.importing.tables import UNREADABLE, Field, Layout, Table, preset_of
from af_datasets.storage.hdf5 import check_self_contained
from af_datasets.text import natural
from af_datasets.types import Array

_EPISODE_GROUP = re.compile(r"(demo|episode|ep|traj|trajectory|rollout|run|trial)?[_ -]?\d+", re.IGNORECASE)
_MARKS_ENDS = "|".join(USUAL[role][0] for role in ("episode", "truncated", "done", "first"))


def npz_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            fields = {name.removesuffix(".npy"): _npy_field(partial(archive.open, name)) for name in names}
            yield from array_tables(Source(path), fields, log)
    except UNREADABLE as error:
        raise Source(path).fault(f"it is not a whole NPZ file ({error}).") from error


def npy_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    """A folder with a file a key, or one file of observations."""
    files = {"obs": path} if path.is_file() else {file.stem: file for file in path.glob("[!.]*.npy")}
    try:
        fields = {key: _npy_field(partial(files[key].open, "rb")) for key in sorted(files, key=natural)}
    except UNREADABLE as error:
        raise Source(path).fault(f"it is not made of whole NPY files ({error}).") from error
    yield from array_tables(Source(path), fields, log)


def _npy_field(opened: Callable[[], Any]) -> Field:
    def load() -> Any:
        with opened() as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    with opened() as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read = (
            np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = read(file)
    return Field(shape, dtype, load)


def hdf5_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    try:
        check_self_contained(path, 100 * LARGEST_BYTES)
        with h5py.File(path, "r") as file:
            if "env_spec" in file.attrs:
                log.note("Its environment was not carried over: name one with --env.")
            if "num_episodes" in file and "columns" in file:
                yield from _d3rlpy_episodes(path, _fields_under(file))
            elif groups := _episode_groups(file, log):
                yield from _grouped(path, file, groups, log, request)
            else:
                yield from array_tables(Source(path), _fields_under(file), log)
    except (*UNREADABLE, KeyError) as error:
        raise Source(path).fault(f"it is not a whole HDF5 file ({error}).") from error


def _fields_under(group: Any) -> dict[str, Field]:
    names: list[str] = []
    group.visit_links(names.append)
    items = {name: group.get(name) for name in sorted(names, key=natural)}
    return {
        name: Field.of(item)
        for name, item in items.items()
        if isinstance(item, h5py.Dataset) and item.shape is not None
    }


def _episode_groups(file: Any, log: Log) -> list[Any]:
    """Numbered groups, at the top or one below it."""
    if "obs" in file or "observations" in file:
        return []
    tops = [item for item in file.values() if isinstance(item, h5py.Group)]
    for parent in (file, *tops):
        names = sorted(filter(_EPISODE_GROUP.fullmatch, parent), key=natural)
        if groups := [parent[name] for name in names if isinstance(parent.get(name), h5py.Group)]:
            beside = [item for item in (*tops, *parent.values()) if isinstance(item, h5py.Group)]
            read = {group.name for group in (*groups, parent)} | {"/mask", "/metadata"}
            if others := sorted({group.name[1:] for group in beside if group.name not in read}):
                log.note(f"Warning: its numbered groups were read, and not {', '.join(others[:10])}.")
            return groups
    return []


def _grouped(path: Path, file: Any, groups: list[Any], log: Log, request: Request) -> Iterator[Table]:
    """robomimic lists the episodes of each demonstrator or split under `mask`. Each list becomes a flag."""
    lists = _fields_under(file["mask"]) if isinstance(file.get("mask"), h5py.Group) else {}
    Source(path).check_size(sum(int(np.prod(field.shape)) * field.dtype.itemsize for field in lists.values()))
    masks = {f"mask/{name}": set(field.load().astype(str).ravel()) for name, field in lists.items()}
    if masks and "demonstrator" not in request.keys:
        log.note(f"Its masks can name the demonstrators, with --demonstrator: {', '.join(masks)}.")
    for group in groups:
        name, fields = group.name.rpartition("/")[2], _fields_under(group)
        fields |= {key: Field.of(np.array(name in members)) for key, members in masks.items()}
        preset = preset_of(fields)
        if group.name.startswith("/data/demo_"):
            # LIBERO saves its observations after the step, but its simulator states before it.
            is_libero = "robot_states" in fields and request.keys.get("obs") != ["states"]
            preset = presets.LIBERO if is_libero else presets.ROBOMIMIC
        yield Table(Source(path, group=group.name[1:]), fields, Layout(preset, is_episode=True))


def _d3rlpy_episodes(path: Path, fields: Mapping[str, Field]) -> Iterator[Table]:
    """Its keys end in the episode's number, and then in the part's where an observation is a tuple."""
    episodes: dict[int, dict[str, Field]] = defaultdict(dict)
    for key, field in fields.items():
        if found := re.fullmatch(r"(\D+)_(\d{1,9})(?:_(\d+))?", key):
            episodes[int(found[2])]["/".join(filter(None, (found[1], found[3])))] = field
    for number in sorted(episodes):
        yield Table(
            Source(path, group=f"episode {number}"), episodes[number], Layout(presets.D3RLPY, is_episode=True)
        )


def array_tables(source: Source, fields: Mapping[str, Field], log: Log) -> Iterator[Table]:
    """Named arrays that hold episodes end to end. A list of their ends becomes a flag for each row."""
    preset, whole, flags = preset_of(fields, is_array_file=True), Table(source, fields), {}
    observed = fields.get("obs", fields.get("observations"))
    ends_key = next((key for key in ("meta/episode_ends", "episode_ends") if key in fields), None)
    if "indices" in fields and observed and observed.shape and observed.is_numeric:
        preset, flags = presets.IMITATION, _imitation_flags(whole, observed.shape[0], log)
    elif ends_key and not preset and not any(fits(_MARKS_ENDS, key) for key in fields):
        preset, flags = presets.DIFFUSION_POLICY, _last_row_flags(whole, ends_key, log)
    flagged = {**fields, **{key: Field.of(own) for key, own in flags.items()}}
    yield Table(source, flagged, Layout(preset, may_stack_episodes=True))


def _imitation_flags(table: Table, rows: int, log: Log) -> dict[str, Array]:
    """imitation keeps T+1 observations an episode, and counts its split points in steps."""
    splits = _listed(table, "indices", log).astype(np.int64)
    steps = rows - len(splits) - 1
    ends = _rising(table.source, "indices", np.append(splits, steps))
    table.source.check_size(rows)
    flags = {"indices": np.isin(np.arange(rows), ends + np.arange(len(ends)))}
    if "terminal" in table.keys:
        if len(terminal := _listed(table, "terminal", log)) != len(ends):
            raise table.source.fault(f"terminal has {len(terminal):,} rows where {len(ends):,} are needed.")
        flags["terminal"] = np.isin(np.arange(steps), ends[terminal.astype(bool)] - 1)
    return flags


def _last_row_flags(table: Table, key: str, log: Log) -> dict[str, Array]:
    ends = _listed(table, key, log).astype(np.int64)
    if ends.max(initial=0) <= 1:  # they are flags already
        return {}
    lengths = {field.shape[:1] for other, field in zip(table.keys, table.fields, strict=True) if other != key}
    if (ends[-1],) not in lengths:
        raise table.source.fault(f"{key} ends at row {ends[-1]:,}, and no array has that many rows.")
    table.source.check_size(8 * int(ends[-1]))
    return {key: np.isin(np.arange(ends[-1]), _rising(table.source, key, ends) - 1)}


def _listed(table: Table, key: str, log: Log) -> Array:
    table.check_size(log.bytes_held, [at := table.keys.index(key)])
    return np.ravel(table.load(at))


def _rising(source: Source, key: str, ends: Array) -> Array:
    if (np.diff(ends, prepend=0) < 1).any():
        raise source.fault(f"{key} must rise, and stay within the steps that the observations hold.")
    return ends
