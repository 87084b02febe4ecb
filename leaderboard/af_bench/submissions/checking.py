"""Checks many entries: the rules on all, then a replay of all their runs or of a sample."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from af_bench.records.folders import SUBMISSIONS
from af_bench.records.schema import RunRecord
from af_bench.submissions import archives, verdicts
from af_bench.submissions.coverage import incompleteness
from af_bench.submissions.entries import Entry
from af_bench.submissions.rerunning import shortfalls
from af_bench.submissions.verdicts import Verdict
from af_bench.submissions.verifying import Verifier, verdict_on_error
from af_datasets.progress import say


class Finding(NamedTuple):
    folder: Path
    verdict: Verdict
    replayed: int  # runs
    left_out: int
    incomplete: str | None = None  # what it lacks of its suite


def check(
    folders: list[Path], sample: int | None, seed: int, rerun: bool, record: bool, archive: str | None = None
) -> Iterator[Finding]:
    """Only the archive that the caller names is opened, and never an address that an entry states."""
    entries = []
    for folder in folders:
        try:
            entries.append(Entry.read(folder))
        except Exception as error:
            yield Finding(folder, verdict_on_error(error), 0, 0)
    with tempfile.TemporaryDirectory() as unpacked:
        if archive and (wanted := {own for entry in entries for own in entry.absent_traces().values()}):
            archives.unpack(archive, wanted, Path(unpacked))
            entries = [replace(entry, unpacked=Path(unpacked)) for entry in entries]
        yield from _replayed(entries, sample, seed, rerun, record)


def _replayed(
    entries: list[Entry], sample: int | None, seed: int, rerun: bool, record: bool
) -> Iterator[Finding]:
    at_hand = [entry for entry in entries if sample is None or not entry.needs_archive()]
    runs = [(entry, run) for entry in at_hand or entries for run in entry.runs]
    drawn = [runs[index] for index in np.sort(np.random.default_rng(seed).permutation(len(runs))[:sample])]
    with Verifier() as verifier:
        for entry in entries:
            own = [run for owner, run in drawn if owner is entry]
            left_out = len(entry.runs) - len(own)
            try:
                verdict = verifier.verdict(entry, own)
                if verdict.stands and entry.is_outdated():
                    status = "refused" if record or _is_on_leaderboard(entry.folder) else verdict.status
                    verdict = Verdict(status=status, notes=[verdicts.OUTDATED, *verdict.notes])
                if rerun and own and verdict.stands:
                    verdict = _after_rerun(verdict, own)
                if record and not left_out and verdict.stands:
                    verdicts.record(entry, verdict)
            except Exception as error:
                verdict = verdict_on_error(error)
            incomplete = incompleteness(entry.submission) if entry.submission else None
            yield Finding(entry.folder, verdict, len(own), left_out, incomplete)


def _is_on_leaderboard(folder: Path) -> bool:
    """In any checkout, such as that of a pull request, and also where the folder is a link."""
    parents = (*folder.absolute().parents, *folder.resolve().parents)
    return any(parent.match(str(SUBMISSIONS)) for parent in parents)


def _after_rerun(replayed: Verdict, runs: list[RunRecord]) -> Verdict:
    say(f"--rerun imports and runs the submitter's code: {runs[0].agent}")
    failures = shortfalls(runs)
    return Verdict(status=replayed.status if failures else "reproduced", notes=replayed.notes + failures)
