"""Zarr folders and their zip archives, in formats 2 and 3."""

import json
import math
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from af_datasets.importing.containers.arrays import array_tables
from af_datasets.importing.logs import Log, Request, Source
from af_datasets.importing.pictures import as_frames
from af_datasets.importing.tables import UNREADABLE, Field, Table
from af_datasets.text import natural
from af_datasets.types import Array

# An array names the code that unpacks it, and pickle is among the choices.
_CODECS = {"blosc", "bytes", "bz2", "crc32c", "delta", "gzip", "lz4", "lzma", "sharding_indexed", "shuffle"}
_CODECS |= {"transpose", "zlib", "zstd"}


def is_store(path: Path) -> bool:
    marked = any((path / name).is_file() for name in (".zgroup", ".zarray", "zarr.json"))
    return marked or path.name.lower().endswith((".zarr", ".zarr.zip"))


def zarr_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    source = Source(path)
    try:
        import zarr
        from zarr.storage import LocalStore, ZipStore
    except ImportError:
        raise source.fault("reading it takes the logs extra: pip install 'af-envs[logs]'") from None
    try:
        with LocalStore(path, read_only=True) if path.is_dir() else ZipStore(path, mode="r") as store:
            fields = {}
            for key in _node_keys(path):
                try:
                    node = zarr.open(store=store, path=key, mode="r")
                except UNREADABLE as error:  # such as a camera in JPEG XL, beside states that can be read
                    fields[key] = Field((), np.dtype(object), partial(_unopened, source, key, error))
                    log.note(f"Warning: {key} cannot be opened ({error}).")
                    continue
                if isinstance(node, zarr.Array):
                    fields[key or "obs"] = _field(node, key, source, log, request)
            if not fields:
                raise source.fault("it holds no Zarr array.")
            yield from array_tables(source, fields, log)
    except (*UNREADABLE, KeyError) as error:
        raise source.fault(f"it cannot be read as Zarr ({error}).") from error


def _unopened(source: Source, key: str, error: Exception) -> None:
    raise source.fault(f"{key} cannot be opened ({error}).") from error


def _node_keys(path: Path) -> list[str]:
    if path.is_dir():
        files = [file.relative_to(path).as_posix() for file in path.rglob("*")]
    else:
        with zipfile.ZipFile(path) as archive:
            files = archive.namelist()
    parts = (file.rpartition("/") for file in files)
    return sorted({folder for folder, _, name in parts if name in (".zarray", "zarr.json")}, key=natural)


def _field(array: Any, key: str, source: Source, log: Log, request: Request) -> Field:
    def checked() -> Any:
        described = array.metadata.to_dict()
        codecs = json.dumps(
            [described.get(part) for part in ("compressor", "filters", "codecs")], default=str
        )
        names = {name.removeprefix("numcodecs.") for name in re.findall(r'"(?:id|name)": "(.*?)"', codecs)}
        if unknown := names - _CODECS:
            raise source.fault(
                f"{key} is packed with {min(unknown)}, which is never run. Save it with Blosc."
            )
        source.check_size(math.prod(array.shards or array.chunks) * array.dtype.itemsize)
        if array.ndim and not array.shards and (missing := array.nchunks - array.nchunks_initialized):
            log.note(
                f"Warning: {missing:,} chunks of {key} are not there, and read as {array.fill_value}. "
                "Zarr may leave out such chunks, but so does a download that was cut short."
            )
        return array

    if array.ndim == 4 and array.shape[-1] == 3:
        frames = partial(_frames, key=key, source=source, log=log, request=request)
        return Field(array.shape, np.dtype(np.uint8), lambda: request.spool.add(frames(checked())), True)
    return Field(array.shape, array.dtype, lambda: np.asarray(checked()[...]))


def _frames(array: Any, key: str, source: Source, log: Log, request: Request) -> Iterator[Array]:
    """A chunk at a time. PushT keeps its bytes as floats."""
    source.check_size(array.chunks[0] * math.prod(array.shape[1:]) * array.dtype.itemsize)
    source.check_size(array.size // 100)  # frames go to disk, so they get 100 times the limit, as in HDF5
    for start in range(0, array.shape[0], array.chunks[0]):
        block = array[start : start + array.chunks[0]]
        if not np.array_equal(block, block.round().clip(0, 255)):
            raise source.fault(f"the frames of {key} are not whole numbers from 0 to 255.", start)
        yield from as_frames(block.astype(np.uint8), log, request)
