"""Moves submissions' traces into one archive, and leaves their hashes behind."""

import zipfile
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from af_bench.errors import BenchError
from af_bench.records import schema
from af_bench.records.folders import disk_errors, writable
from af_bench.records.results import write_result
from af_bench.submissions import archives, verdicts
from af_bench.submissions.archives import Listing
from af_bench.submissions.entries import Entry, folders_under
from af_datasets.progress import say
from af_datasets.types import atomic_write


def pack(paths: list[Path], out: Path, address: str | None = None) -> None:
    """No trace is deleted before the archive is whole. Its members lie under each entry's suite and name."""
    if out.exists():
        raise BenchError(f"{out} exists, and may hold the only copy of other traces. Name another --out.")
    try:
        head = Listing(format_version=archives.FORMAT_VERSION, archive=address, sha256={})
    except ValidationError as error:
        raise BenchError(f"--address cannot be {address!r}: {schema.explained(error)}") from error
    entries = _packable(sorted({folder.resolve() for path in paths for folder in folders_under(path)}))
    with disk_errors(writable(out.parent)), atomic_write(out) as file, zipfile.ZipFile(file, "w") as archive:
        for entry in entries:
            for name in entry.trace_names():
                member = Path(*entry.folder.parts[-2:], name).as_posix()
                archive.writestr(zipfile.ZipInfo(member), (entry.folder / name).read_bytes())
    for entry in entries:
        with disk_errors(entry.folder):
            _leave_hashes(entry, head)


def _packable(folders: list[Path]) -> list[Entry]:
    entries = []
    for entry in map(Entry.read, folders):
        if entry.submission is None:
            raise BenchError(f"{entry.folder} holds a run, and only a submission can be packed.")
        if entry.is_outdated():
            raise BenchError(f"Cannot pack {entry.folder}. {verdicts.OUTDATED}")
        if entry.absent_traces():
            say(f"Left out {entry.folder}, which is packed. To pack it anew, first put its traces back.")
        else:
            entries.append(entry)
    if not entries:
        raise BenchError("There is nothing to pack.")
    return entries


def _leave_hashes(entry: Entry, head: Listing) -> None:
    if verdict := verdicts.recorded(entry):  # an earlier format's holds only while the traces are there
        verdicts.record(entry, verdict)
    write_result(
        head.model_dump() | {"sha256": entry.trace_hashes()}, entry.folder / archives.LISTING_FILE, 0
    )
    for name in entry.trace_names():
        (entry.folder / name).unlink()
        with suppress(OSError):  # until they are empty
            (entry.folder / name).parent.rmdir()
            (entry.folder / name).parent.parent.rmdir()
