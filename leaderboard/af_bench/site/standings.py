"""The checked submissions, and where each stands."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import numpy as np

from af_bench.comparing.methods import Method, runs_of
from af_bench.comparing.statistics import bootstrap_interval, interquartile_mean
from af_bench.errors import BenchError
from af_bench.records import schema
from af_bench.records.folders import RESULT_FILE
from af_bench.records.schema import RunRecord, Submission
from af_bench.records.tracks import TRACKS, division_of
from af_bench.submissions import verdicts
from af_bench.submissions.entries import Entry
from af_bench.submissions.suites import SUITES
from af_bench.submissions.verdicts import Verdict
from af_bench.submissions.verifying import Verifier, verdict_on_error
from af_datasets.progress import say
from af_datasets.tasks.lookup import find_task
from af_datasets.types import Array

_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Standing:
    submission: Submission
    verdict: Verdict
    folder: str = ""  # under that of all submissions

    @cached_property
    def method(self) -> Method:
        return Method(self.name, runs_of(self.submission))

    @property
    def name(self) -> str:
        return self.submission.method

    @property
    def anchor(self) -> str:
        return quote(os.fsencode(self.folder))

    @cached_property
    def runs(self) -> dict[str, RunRecord]:
        return {run.dataset: run for run in self.submission.results}

    @cached_property
    def division(self) -> str:
        return division_of([run.model_dump() for run in self.runs.values()])

    @property
    def replayed(self) -> bool:
        return self.verdict.status != "drifted"

    @property
    def ranked(self) -> bool:
        return len(self.runs) == len(SUITES[self.submission.suite]) and self.replayed

    @property
    def checked(self) -> str:
        return self.verdict.status

    @cached_property
    def _scores(self) -> list[Array]:
        return [
            np.array([seed.score for seed in run.seeds])
            for run in self.runs.values()
            if run.score is not None
        ]

    @cached_property
    def iqm(self) -> float:
        return float(interquartile_mean(self._scores))

    @cached_property
    def interval(self) -> tuple[float, float]:
        return bootstrap_interval(self._scores)

    @property
    def mean(self) -> float:
        return float(np.mean([task.mean() for task in self._scores]))


def standings_under(root: Path) -> list[Standing]:
    if not root.is_dir():
        raise BenchError(
            f"There is no folder {root}. Run this in a checkout, or name one with --submissions."
        )
    standings, paths = [], sorted(root.rglob(schema.FILE_NAME))
    if any(root.rglob(RESULT_FILE)):
        advice = (
            f"{root} holds runs, and the site shows only submissions. "
            "Give that folder to afbench compare, or make an entry with afbench submit."
        )
        if not paths:
            raise BenchError(advice)
        say(advice)
    with Verifier() as verifier:
        for path in paths:
            try:
                entry = Entry.read(path.parent)
                if entry.is_outdated():
                    verdict = Verdict(status="refused", notes=[verdicts.OUTDATED])
                else:
                    verdict = verdicts.recorded(entry) or verifier.verdict(entry, entry.runs)
                if verdict.stands and entry.submission:
                    folder = path.parent.relative_to(root).as_posix()
                    standings.append(Standing(entry.submission, verdict, folder))
            except Exception as error:
                verdict = verdict_on_error(error)
            if not verdict.stands:
                say(f"Left out {path.parent}, which is {verdict.status}. {' '.join(verdict.notes)}")
    return standings


def beats_limit(run: RunRecord) -> bool:
    """By more than luck with the episodes or the seeds explains. Probes and all actions may beat `limit`."""
    task = find_task(run.dataset)
    informed = TRACKS[run.track].has_all_actions or run.probes_used
    limit = task.best_return if informed or task.limit is None else task.limit
    returns, spreads = np.array([(seed.return_, seed.return_std) for seed in run.seeds], dtype=float).T
    variance = max(returns.var(ddof=1), np.square(spreads).mean() / run.episodes_per_seed) / len(returns)
    return bool(returns.mean() - _STANDARD_ERRORS * np.sqrt(variance) > limit + 1e-5)
