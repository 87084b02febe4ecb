"""Small reads and writes through h5py's low-level calls, which are several times faster an episode."""

import functools
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5d, h5g, h5p, h5s, h5t

from af_datasets.errors import DatasetError
from af_datasets.types import Array


@functools.cache
def _type(dtype: np.dtype[Any]) -> Any:
    return h5t.py_create(dtype, logical=True)


@functools.cache
def _timeless(kind: str) -> Any:
    """Without time stamps, the same numbers make the same file."""
    properties = h5p.create(getattr(h5p, kind))
    properties.set_obj_track_times(False)
    return properties


def add_group(parent: Any, name: str, **attributes: int) -> Any:
    group = h5g.create(parent, name.encode(), gcpl=_timeless("GROUP_CREATE"))
    for key, value in attributes.items():
        number = np.array(value, dtype=np.int64)
        h5a.create(group, key.encode(), _type(number.dtype), h5s.create(h5s.SCALAR)).write(number)
    return group


def add_array(group: Any, name: str, values: Array) -> None:
    space = h5s.create_simple(values.shape)
    stored = h5d.create(group, name.encode(), _type(values.dtype), space, dcpl=_timeless("DATASET_CREATE"))
    stored.write(h5s.ALL, h5s.ALL, np.ascontiguousarray(values))


def read_array(file: Any, path: str) -> Array:
    stored = h5d.open(file.id, path.encode())
    values = np.empty(stored.shape, stored.dtype)
    stored.read(h5s.ALL, h5s.ALL, values)
    return values


def check_self_contained(path: Path, most_bytes: int) -> None:
    """Refuse somebody else's file if it points into other files, or unpacks to more than `most_bytes`."""
    total = 0

    def fault_of(name: str, link: Any) -> str | None:
        nonlocal total
        if isinstance(link, h5py.ExternalLink):
            return f"{name} points to another file, which is never followed"
        if isinstance(link, h5py.HardLink) and isinstance(item := file[name], h5py.Dataset):
            total += item.nbytes
            if item.is_virtual or item.external:
                return f"{name} points to another file, which is never followed"
        return f"it unpacks to more than the limit of {most_bytes / 1e9:g} GB" if total > most_bytes else None

    with h5py.File(path, "r") as file:
        if fault := file.visititems_links(fault_of):
            raise DatasetError(f"{path}: {fault}.")
