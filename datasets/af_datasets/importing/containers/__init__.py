"""Opens a file or a folder as tables. A container knows how bytes are stored, and not what they mean."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from af_datasets.errors import DatasetError
from af_datasets.importing.containers import (
    arrays,
    arrow,
    dreamer,
    lerobot,
    minari_source,
    records,
    text,
    video,
    zarr_store,
)
from af_datasets.importing.containers.files import suffix_of
from af_datasets.importing.logs import Log, Request
from af_datasets.importing.tables import Table
from af_datasets.progress import say
from af_datasets.storage.minari_files import METADATA_FILE
from af_datasets.text import natural

Opener = Callable[[Path, Log, Request], Iterator[Table]]

# In the order in which they are preferred, where a folder has several kinds.
_KINDS: dict[tuple[str, ...], Opener] = {
    (".hdf5", ".h5"): arrays.hdf5_tables,
    (".npz",): arrays.npz_tables,
    (".zarr",): zarr_store.zarr_tables,
    (".parquet", ".pq"): arrow.arrow_tables,
    (".arrow", ".feather"): arrow.arrow_tables,
    (".npy",): arrays.npy_tables,
    (".csv", ".tsv"): text.text_tables,
    (".jsonl", ".ndjson"): records.json_tables,
    (".json",): records.json_tables,
    (".txt", ".tab", ".log", ".dat"): text.text_tables,
}
_OPENERS = {suffix: opener for suffixes, opener in _KINDS.items() for suffix in suffixes}


def is_text(path: Path) -> bool:
    return path.is_file() and _OPENERS.get(suffix_of(path)) is text.text_tables


def tables_in(path: Path, log: Log, request: Request) -> Iterator[Table]:
    say(f"Reading {path}")
    if (path / METADATA_FILE).exists():
        return minari_source.minari_tables(path, log, request)
    if lerobot.is_root(path):
        return lerobot.lerobot_tables(path, log, request)
    lerobot.refuse_shared_videos(path)
    if zarr_store.is_store(path):
        return zarr_store.zarr_tables(path, log, request)
    if path.is_dir():
        return _folder_tables(path, log, request)
    if path.suffix.lower() in video.VIDEO_SUFFIXES:
        return video.video_tables(path, log, request)
    if dreamer.are_chunks([path]):
        return dreamer.chunk_tables([path], log, request)
    if opener := _OPENERS.get(suffix_of(path)):
        return opener(path, log, request)
    raise DatasetError(
        f"{path} has no suffix of a known format, and pickles are never loaded. Give CSV, TSV, JSON Lines, "
        "Parquet, Arrow, NPZ, HDF5, Zarr, a video, a folder of those or of frames, or a Minari or LeRobot "
        "dataset."
    )


def _raise(error: OSError) -> None:
    raise error


def _folder_tables(folder: Path, log: Log, request: Request) -> Iterator[Table]:
    found = []
    for parent, folders, files in os.walk(folder, onerror=_raise):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        stores = [name for name in folders if zarr_store.is_store(Path(parent, name))]
        folders[:] = [name for name in folders if name not in stores]
        found += [Path(parent, name) for name in files + stores if not name.startswith(".")]
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
            log.note(
                f"Warning: {link.name} is a link to a folder, and was not followed. Name it as an input."
            )
    found = [path for path in found if suffix_of(path) in _OPENERS and not video.is_rewards(path)]
    kind = next((suffixes for suffixes in _KINDS if any(suffix_of(path) in suffixes for path in found)), None)
    if kind is None or (video.holds_frames(folder) and (request.has_text or not request.keys)):
        if found:
            log.note(f"Warning: it was read as frames. To read {min(found).name} instead, pass --obs.")
        yield from video.video_tables(folder, log, request)
        return
    if others := [path for path in found if suffix_of(path) not in kind]:
        log.note(
            f"Only its {kind[0]} files were read, and not {len(others):,} others such as {min(others).name}."
        )
    chosen = {path.parent if kind == (".npy",) else path for path in found if suffix_of(path) in kind}
    if dreamer.are_chunks(list(chosen)):
        yield from dreamer.chunk_tables(list(chosen), log, request)
        return
    for path in sorted(chosen, key=lambda path: [natural(part) for part in path.parts]):
        for table in _KINDS[kind](path, log, request):
            if len(chosen) > 1:
                table.layout = replace(table.layout, is_episode=True, is_shard=True)
            yield table
