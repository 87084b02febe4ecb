"""Small reads and writes through h5py's low-level calls, which are several times faster an episode."""

import functools
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5d, h5g, h5p, h5s, h5t

from af_datasets.errors import DatasetError
from af_datasets.types import Array


class _Output(io.FileIO):
    """A file whose writes never fail: HDF5 cannot close one that did, and crashes the process later.

    After a fault it keeps what is written in memory, where HDF5 can read it back until `check` stops the job.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._fault: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def check(self) -> None:
        if self._fault:
            raise self._fault

    def write(self, content: Any) -> int:
        rest = memoryview(content)
        try:
            while rest and not self._fault:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._fault = error
        if rest:
            self._unwritten.append((self.tell(), bytes(rest)))
        return len(content)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer)
        count = super().readinto(buffer) or 0
        for at, content in self._unwritten:
            low, high = max(at, start), min(at + len(content), start + len(view))
            if low < high:
                view[low - start : high - start] = content[low - at : high - at]
        return len(view) if self._unwritten else count

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._fault = self._fault or error
            return 0


@contextmanager
def new_file(path: Path) -> Iterator[tuple[Any, Callable[[], None]]]:
    """The file, and a function to call often, which raises the OSError of a full disk."""
    with _Output(path) as output:
        with h5py.File(output, "w", libver="v108", track_order=True) as file:
            yield file, output.check
        output.check()


@functools.cache
def _type(dtype: np.dtype[Any]) -> Any:
    return h5t.py_create(dtype, logical=True)


@functools.lru_cache(maxsize=1024)
def _space(shape: tuple[int, ...]) -> Any:
    return h5s.create_simple(shape)


@functools.cache
def _timeless(kind: str, layout: int | None = None) -> Any:
    """Without time stamps, the same numbers make the same file."""
    properties = h5p.create(getattr(h5p, kind))
    properties.set_obj_track_times(False)
    if layout is not None:
        properties.set_layout(layout)
    return properties


def add_group(parent: Any, name: str, **attributes: int) -> Any:
    group = h5g.create(parent, name.encode(), gcpl=_timeless("GROUP_CREATE"))
    for key, value in attributes.items():
        number = np.array(value, dtype=np.int64)
        kind = _type(number.dtype)
        h5a.create(group, key.encode(), kind, _space(())).write(number, kind)
    return group


def add_array(group: Any, name: str, values: Array) -> None:
    # A small array goes inside its header, which saves a write.
    properties = _timeless("DATASET_CREATE", h5d.COMPACT if values.nbytes <= 4096 else h5d.CONTIGUOUS)
    kind = _type(values.dtype)
    stored = h5d.create(group, name.encode(), kind, _space(values.shape), dcpl=properties)
    stored.write(h5s.ALL, h5s.ALL, np.ascontiguousarray(values), kind)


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
