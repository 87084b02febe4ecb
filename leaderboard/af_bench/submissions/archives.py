"""Traces that are kept outside git: the list of their hashes, and the archive that holds them."""

import hashlib
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Final, Literal

from pydantic import AfterValidator

from af_bench.errors import BenchError
from af_bench.records import schema, traces
from af_datasets.errors import DatasetError
from af_datasets.mirrors.locations import Mirror
from af_datasets.mirrors.transport import copy_whole

FORMAT_VERSION: Final = 1
LISTING_FILE = "traces.json"
ACTIONS_FOLDER = "actions"
LARGEST_BYTES = 1_000_000_000  # stored or unpacked
MOST_TRACES = 100_000


class Listing(schema.Strict):
    format_version: Literal[1]
    archive: Annotated[schema.Text, AfterValidator(schema.web_link)] | None
    sha256: dict[schema.Text, schema.Sha256]  # by each trace's path in the entry's folder


def unpack(source: str, wanted: Collection[str], folder: Path) -> None:
    """Puts each trace with a wanted hash into the folder, under that hash. The archive's layout is free."""
    try:
        path = _downloaded(source, folder / "archive") if "://" in source else Path(source).expanduser()
        for content in _traces_in(path):
            if (digest := hashlib.sha256(content).hexdigest()) in wanted:
                (folder / digest).write_bytes(content)
    except (
        DatasetError,
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise BenchError(f"Cannot take traces from {source}: {error}.") from error


def _downloaded(address: str, path: Path) -> Path:
    place, _, name = address.rpartition("/")
    with path.open("wb") as file:
        copy_whole(Mirror.named(place), name, file, LARGEST_BYTES)
    return path


def _traces_in(path: Path) -> Iterator[bytes]:
    if path.is_dir():
        raise ValueError("it is a folder, and not a zip file")
    with zipfile.ZipFile(path) as archive:
        members = [
            own
            for own in archive.infolist()
            if own.filename.endswith(".npz") and own.file_size <= traces.LARGEST_BYTES
        ]
        if not members:  # each trace is a zip file too, and zipfile takes the last one for a cut archive
            raise ValueError("it holds no trace, or is cut short")
        if len(members) > MOST_TRACES or sum(own.file_size for own in members) > LARGEST_BYTES:
            raise ValueError(f"it holds more than {MOST_TRACES:,} traces or {LARGEST_BYTES:,} bytes")
        for member in members:
            # With the other methods, zipfile unpacks all that it has read before it stops at the stated size.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is compressed with another method than Deflate")
            with archive.open(member) as file:
                yield file.read(member.file_size)
