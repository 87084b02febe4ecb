"""Moves submissions' traces into one archive, and leaves their hashes behind."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from af_bench.errors import BenchError
from af_bench.records import schema, traces
from af_bench.records.folders import disk_errors, writable
from af_bench.records.results import write_result
from af_bench.records.traces import Trace
from af_bench.submissions import archives, verdicts
from af_bench.submissions.archives import Listing
from af_bench.submissions.entries import Entry, folders_under
from af_bench.submissions.rebuilding import trace_of, without_states
from af_bench.submissions.verifying import Verifier
from af_datasets.progress import say
from af_datasets.types import atomic_write


def pack(paths: list[Path], out: Path, address: str | None = None, keep_actions: bool = False) -> None:
    """No trace is deleted before the archive is whole. Its members lie under each entry's suite and name."""
    if out.exists():
        raise BenchError(f"{out} exists, and may hold the only copy of other traces. Name another --out.")
    try:
        head = Listing(format_version=archives.FORMAT_VERSION, archive=address, sha256={})
    except ValidationError as error:
        raise BenchError(f"--address cannot be {address!r}: {schema.explained(error)}") from error
    entries = _packable(sorted({folder.resolve() for path in paths for folder in folders_under(path)}))
    if keep_actions:
        _check_rebuildable(entries)
    with disk_errors(writable(out.parent)), atomic_write(out) as file, zipfile.ZipFile(file, "w") as archive:
        for member, content in _members(entries):
            archive.writestr(zipfile.ZipInfo(member.as_posix()), content)
    for entry in entries:
        with disk_errors(entry.folder):
            for name in _in_folder(entry) if keep_actions else ():
                without_states(Trace.read(entry.folder / name)).write(entry.actions_file(name))
            _leave_hashes(entry, head)


def _packable(folders: list[Path]) -> list[Entry]:
    entries = []
    for entry in map(Entry.read, folders):
        if entry.submission is None:
            raise BenchError(f"{entry.folder} holds a run, and only a submission can be packed.")
        if entry.is_outdated():
            raise BenchError(f"Cannot pack {entry.folder}. {verdicts.OUTDATED}")
        if entry.needs_archive():
            say(f"Left out {entry.folder}, which is packed. To pack it anew, first put its traces back.")
        else:
            entries.append(entry)
    if not entries:
        raise BenchError("There is nothing to pack.")
    return entries


def _in_folder(entry: Entry) -> list[str]:
    absent = entry.absent_traces()
    return [name for name in entry.trace_names() if name not in absent]


def _check_rebuildable(entries: list[Entry]) -> None:
    for path in (entry.folder / name for entry in entries for name in _in_folder(entry)):
        if Trace.read(path).format_version != traces.FORMAT_VERSION:
            raise BenchError(f"{path} is in an earlier format, so pack it without --keep-actions.")


def _members(entries: list[Entry]) -> Iterator[tuple[Path, bytes]]:
    """The traces of an entry that has kept only its actions are made again."""
    with Verifier() as verifier:
        for entry, run in [(own, run) for own in entries for run in own.runs]:
            for seed in run.seeds:
                path = entry.folder / entry.trace_name(run, seed.seed)
                member = path.relative_to(entry.folder.parent.parent)
                if path.is_file():
                    yield member, path.read_bytes()
                else:
                    yield member, trace_of(entry, run, seed.seed, verifier.testbed(run)).to_bytes()


def _leave_hashes(entry: Entry, head: Listing) -> None:
    if verdict := verdicts.recorded(entry):  # an earlier format's holds only while the traces are there
        verdicts.record(entry, verdict)
    write_result(
        head.model_dump() | {"sha256": entry.trace_hashes()}, entry.folder / archives.LISTING_FILE, 0
    )
    for name in _in_folder(entry):
        (entry.folder / name).unlink()
        with suppress(OSError):  # until they are empty
            (entry.folder / name).parent.rmdir()
            (entry.folder / name).parent.parent.rmdir()
