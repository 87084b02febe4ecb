"""What a check found. A submission's verdict lies beside its folder, where a submitter has nothing to put."""

import hashlib
from pathlib import Path
from typing import Final, Literal

from af_bench.errors import RejectedError
from af_bench.records import schema
from af_bench.records.results import write_result
from af_bench.submissions.entries import Entry

FORMAT_VERSION: Final = 2
OUTDATED = (
    "The leaderboard will not take this entry, because some of its files are in format 1. "
    "Move its folder away, and run afbench submit again."
)

Status = Literal["reproduced", "replayed", "drifted", "refused", "rejected", "unchecked"]


class Verdict(schema.Strict):
    format_version: Literal[1, 2] = FORMAT_VERSION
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


def _digest(entry: Entry, record: bytes) -> str:
    """Of everything that a check looks at: the record and its traces."""
    digest = hashlib.sha256(record)
    for path in entry.trace_files():
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _upgraded(verdict: Verdict, entry: Entry) -> Verdict:
    """Format 1 hashed the parsed record, and not its bytes. If that hash holds, it gets today's."""
    if verdict.format_version == FORMAT_VERSION:
        return verdict
    parsed = schema.parsed(type(entry.submission or entry.runs[0]), entry.stored)
    holds = verdict.sha256 == _digest(entry, parsed.model_dump_json(exclude_unset=True).encode())
    sha256 = _digest(entry, entry.stored) if holds else None
    return Verdict(status=verdict.status, notes=verdict.notes, sha256=sha256)


def recorded(entry: Entry) -> Verdict | None:
    """None if the entry has changed since."""
    try:
        verdict = _upgraded(schema.read(Verdict, _path(entry))[0], entry)
    except RejectedError:
        return None
    return verdict if verdict.sha256 == _digest(entry, entry.stored) else None


def record(entry: Entry, verdict: Verdict) -> None:
    earlier = recorded(entry)
    # A plain replay says nothing against an earlier reproduction.
    if not (
        earlier and earlier.status == "reproduced" and verdict.status == "replayed" and not verdict.notes
    ):
        write_result(verdict.model_dump() | {"sha256": _digest(entry, entry.stored)}, _path(entry))
