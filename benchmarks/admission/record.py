"""The runs behind the admission test. Each is kept as a line of record.csv, and is never repeated.

After a change to an agent or a task, delete its lines.
"""

import csv
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from pydantic import TypeAdapter

from benchmarks.paths import PUBLISHED

RECORD = Path(__file__).with_name("record.csv")
HASH_DIGITS = 12


class Case(NamedTuple):
    task: str
    instance: int  # and the seed
    agent: str
    labels: int | None  # None for every action


class Measured(NamedTuple):
    score: float
    violation_proxy: float
    reachability_precision: float | None
    score_elsewhere: float | None  # of an agent with every action, on the next tuning instance
    dataset_sha256: str


Record = dict[Case, Measured]


def recorded() -> Record:
    if not RECORD.exists():
        return {}
    with RECORD.open(newline="") as file:
        _, *rows = ([cell or None for cell in row] for row in csv.reader(file))
    split = len(Case._fields)
    return TypeAdapter(Record).validate_python({tuple(row[:split]): row[split:] for row in rows})


def keep(case: Case, measured: Measured) -> None:
    PUBLISHED.mkdir(parents=True, exist_ok=True)
    with FileLock(PUBLISHED / "admission.lock"):
        lines = sorted(
            (recorded() | {case: measured}).items(), key=lambda line: (*line[0][:3], line[0].labels or 0)
        )
        draft = RECORD.with_suffix(".draft")
        with draft.open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerows([Case._fields + Measured._fields, *(key + value for key, value in lines)])
        draft.replace(RECORD)
