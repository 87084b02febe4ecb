"""Named arrays in NPZ, NPY and HDF5 files."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from af_datasets.hdf5 import check_self_contained
from af_datasets.importing import presets
from af_datasets.importing.logs import LARGEST_BYTES, Log, Request, Source, natural
from af_datasets.importing.tables import UNREADABLE, Field, Table

_EPISODE_GROUP = re.compile(r"(demo|episode|ep|traj|trajectory|rollout|run|trial)?[_ -]?\d+", re.IGNORECASE)


def npz_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            fields = {name.removesuffix(".npy"): _npy_field(partial(archive.open, name)) for name in names}
            yield from _tables(Source(path), fields, log)
    except UNREADABLE as error:
        raise Source(path).fault(f"it is not a whole NPZ file ({error}).") from error


def npy_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    """A folder with a file a key, or one file of observations."""
    files = {"obs": path} if path.is_file() else {file.stem: file for file in path.glob("[!.]*.npy")}
    try:
        fields = {key: _npy_field(partial(files[key].open, "rb")) for key in sorted(files, key=natural)}
    except UNREADABLE as error:
        raise Source(path).fault(f"it is not made of whole NPY files ({error}).") from error
    yield from _tables(Source(path), fields, log)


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
            elif groups := _episode_groups(file):
                yield from _grouped(path, file, groups, log, request)
            else:
                yield from _tables(Source(path), _fields_under(file), log)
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


def _episode_groups(file: Any) -> list[Any]:
    """Numbered groups, at the top or one below it."""
    if "obs" in file or "observations" in file:
        return []
    tops = [item for item in file.values() if isinstance(item, h5py.Group)]
    for parent in (file, *tops):
        names = sorted(filter(_EPISODE_GROUP.fullmatch, parent), key=natural)
        if groups := [parent[name] for name in names if isinstance(parent.get(name), h5py.Group)]:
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
        is_robomimic = group.name.startswith("/data/demo_")
        preset = presets.ROBOMIMIC if is_robomimic else _recognised(fields, is_array_file=False)
        yield Table(Source(path, group=group.name[1:]), fields, preset, is_episode=True)


def _d3rlpy_episodes(path: Path, fields: Mapping[str, Field]) -> Iterator[Table]:
    """Its keys end in the episode's number, and then in the part's where an observation is a tuple."""
    episodes: dict[int, dict[str, Field]] = defaultdict(dict)
    for key, field in fields.items():
        if found := re.fullmatch(r"(\D+)_(\d{1,9})(?:_(\d+))?", key):
            episodes[int(found[2])]["/".join(filter(None, (found[1], found[3])))] = field
    for number in sorted(episodes):
        yield Table(
            Source(path, group=f"episode {number}"), episodes[number], presets.D3RLPY, is_episode=True
        )


def _recognised(fields: Mapping[str, Field], is_array_file: bool = True) -> presets.Preset | None:
    return presets.recognise({key: field.shape for key, field in fields.items()}, is_array_file)


def _tables(source: Source, fields: Mapping[str, Field], log: Log) -> Iterator[Table]:
    if "indices" in fields and (
        observed := next((key for key in ("obs", "observations") if key in fields), None)
    ):
        yield from _imitation_episodes(source, {**fields, "obs": fields[observed]}, log)
    else:
        yield Table(source, fields, _recognised(fields))


def _imitation_episodes(source: Source, fields: Mapping[str, Field], log: Log) -> Iterator[Table]:
    """`obs` has T+1 rows an episode. `indices` are the split points, counted in steps."""
    keys = [key for key in ("obs", "indices", "acts", "rews", "terminal") if key in fields]
    whole = Table(source, {key: fields[key] for key in keys})
    loaded = whole.read(Log(log.path), {key: [at] for at, key in enumerate(keys)})[1]
    arrays = {key: np.atleast_1d(parts[0]) for key, parts in loaded.items()}
    observations, splits = arrays.pop("obs"), arrays.pop("indices").astype(np.int64).ravel()
    steps = len(observations) - len(splits) - 1
    bounds = np.array([0, *splits, steps])
    if (np.diff(bounds) < 1).any():
        raise source.fault(f"indices must rise, and stay below the {steps:,} steps that obs holds.")
    for key, array in arrays.items():
        if len(array) != (needed := len(splits) + 1 if key == "terminal" else steps):
            raise source.fault(f"{key} has {len(array):,} rows where {needed:,} are needed.")
    for number, (start, end) in enumerate(pairwise(bounds)):
        own = {
            key: array[number].reshape(()) if key == "terminal" else array[start:end]
            for key, array in arrays.items()
        }
        rows = np.arange(start + number, end + number + 1)
        own["obs"] = observations[rows[0] : rows[-1] + 1]
        own.setdefault("final", np.arange(len(rows)) == len(rows) - 1)
        yield Table(
            source,
            {key: Field.of(array) for key, array in own.items()},
            presets.IMITATION,
            is_episode=True,
            rows=rows,
        )
