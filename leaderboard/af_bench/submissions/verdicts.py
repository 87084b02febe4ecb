"""What a check found. A submission's verdict lies beside its folder, where a submitter has nothing to put."""

import hashlib
from pathlib import Path
from typing import Literal

from af_bench.errors import RejectedError
from af_bench.records import schema, traces
from af_bench.records.results import write_result
from af_bench.submissions.entries import Entry

Status = Literal["reproduced", "replayed", "drifted", "rejected", "unchecked"]


class Verdict(schema.Strict):
    format_version: Literal[1, 2] = 2
    status: Status
    notes: list[str]
    sha256: str | None = None  # of what was checked, if all of it was

    @property
    def stands(self) -> bool:
        """Only such a verdict is recorded, and only such an entry is shown."""
        return self.status not in ("rejected", "unchecked")


def _path(entry: Entry) -> Path:
    folder = entry.folder.resolve()
    return folder.with_name(f"{folder.name}.verdict.json")


def _digest(entry: Entry, format_version: int) -> str:
    """Of everything that a check looks at: the record and its traces."""
    if format_version == 1:
        # It hashed the parsed record. Fields that the schema has gained since were no part of that.
        stated = (entry.submission or entry.runs[0]).model_dump_json(exclude_unset=True).encode()
    else:
        stated = entry.stored
    digest = hashlib.sha256(stated)
    for run in entry.runs:
        for seed in run.seeds:
            digest.update(traces.path_of(entry.traces_of(run), seed.seed).read_bytes())
    return digest.hexdigest()


def recorded(entry: Entry) -> Verdict | None:
    """None if the entry has changed since."""
    try:
        verdict, _ = schema.read(Verdict, _path(entry))
    except RejectedError:
        return None
    return verdict if verdict.sha256 == _digest(entry, verdict.format_version) else None


def record(entry: Entry, verdict: Verdict) -> None:
    earlier = recorded(entry)
    # A plain replay says nothing against an earlier reproduction.
    if not (
        earlier and earlier.status == "reproduced" and verdict.status == "replayed" and not verdict.notes
    ):
        write_result(verdict.model_dump() | {"sha256": _digest(entry, verdict.format_version)}, _path(entry))
