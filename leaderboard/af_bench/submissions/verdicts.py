"""What a check found. A submission's verdict lies beside its folder, where a submitter has nothing to put."""

import hashlib
from pathlib import Path
from typing import Final, Literal

from af_bench.errors import RejectedError
from af_bench.records import schema
from af_bench.records.results import write_result
from af_bench.submissions.entries import Entry

FORMAT_VERSION: Final = 3
OUTDATED = (
    "The leaderboard will not take this entry, because some of its files are in format 1. "
    "Move its folder away, and run afbench submit again."
)

Status = Literal["reproduced", "replayed", "drifted", "refused", "rejected", "unchecked"]


class Verdict(schema.Strict):
    format_version: Literal[1, 2, 3] = FORMAT_VERSION
    status: Status
    notes: list[str]
    sha256: str | None = None  # of what was checked, if all of it was

    @property
    def stands(self) -> bool:
        """Only such a verdict is recorded, and only such an entry is shown."""
        return self.status not in ("refused", "rejected", "unchecked")


def _path(entry: Entry) -> Path:
    folder = entry.folder.resolve()
    return folder.with_name(f"{folder.name}.verdict.json")


def _digest(entry: Entry) -> str:
    """Of everything that a check looks at: the record, and the hashes of its traces."""
    return hashlib.sha256(entry.stored + "".join(entry.trace_hashes().values()).encode()).hexdigest()


def _upgraded(verdict: Verdict, entry: Entry) -> Verdict:
    """Formats 1 and 2 hashed the traces' bytes, and 1 the parsed record. A hash that holds is renewed."""
    if verdict.format_version == FORMAT_VERSION or entry.absent_traces():
        return verdict
    record = entry.stored
    if verdict.format_version == 1:
        parsed = schema.parsed(type(entry.submission or entry.runs[0]), entry.stored)
        record = parsed.model_dump_json(exclude_unset=True).encode()
    earlier = hashlib.sha256(record)
    for name in entry.trace_names():
        earlier.update(entry.trace_file(name).read_bytes())
    sha256 = _digest(entry) if verdict.sha256 == earlier.hexdigest() else None
    return Verdict(status=verdict.status, notes=verdict.notes, sha256=sha256)


def recorded(entry: Entry) -> Verdict | None:
    """None if the entry has changed since."""
    try:
        verdict = _upgraded(schema.read(Verdict, _path(entry))[0], entry)
    except RejectedError:
        return None
    return verdict if verdict.sha256 == _digest(entry) else None


def record(entry: Entry, verdict: Verdict) -> None:
    earlier = recorded(entry)
    # A plain replay says nothing against an earlier reproduction.
    if not (
        earlier and earlier.status == "reproduced" and verdict.status == "replayed" and not verdict.notes
    ):
        write_result(verdict.model_dump() | {"sha256": _digest(entry)}, _path(entry))
