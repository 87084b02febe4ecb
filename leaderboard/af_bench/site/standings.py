"""The checked submissions, and where each stands."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from urllib.parse import quote

import numpy as np

from af_bench.comparing.methods import Method, runs_of
from af_bench.comparing.rows import Row, rows_of
from af_bench.comparing.statistics import bootstrap_interval, interquartile_mean, mean_of_tasks
from af_bench.errors import BenchError
from af_bench.metrics.measure import METRICS
from af_bench.records import schema
from af_bench.records.folders import RESULT_FILE
from af_bench.records.results import summarise
from af_bench.records.schema import RunRecord, Submission
from af_bench.records.tracks import TRACKS, division_of
from af_bench.submissions import verdicts
from af_bench.submissions.coverage import missing_parts
from af_bench.submissions.entries import Entry
from af_bench.submissions.verdicts import Verdict
from af_bench.submissions.verifying import Verifier, verdict_on_error
from af_bench.suites import SUITES, is_ranked_by_mean, task_of
from af_datasets.progress import say
from af_datasets.tasks.lookup import find_task
from af_datasets.types import Array

_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Standing:
    submission: Submission
    verdict: Verdict
    folder: str = ""  # under that of all submissions
    needs_archive: bool = False
    archive: str | None = None  # their address

    @cached_property
    def method(self) -> Method:
        return Method(self.name, runs_of(self.submission))

    @cached_property
    def row(self) -> Row:
        """Its overall one: the mean over the budgets, in a suite that has several."""
        return rows_of([self.method])[0]

    @property
    def name(self) -> str:
        return self.submission.method

    @property
    def anchor(self) -> str:
        return quote(os.fsencode(self.folder))

    @cached_property
    def runs(self) -> dict[str, RunRecord]:
        """One for each task that it has finished."""
        unfinished, found = {part.task for part in missing_parts(self.submission)}, defaultdict(list)
        for run in self.submission.results:
            found[task_of(run.dataset)].append(run)
        return {task: _averaged(runs) for task, runs in found.items() if task not in unfinished}

    @cached_property
    def division(self) -> str:
        return division_of([run.model_dump() for run in self.submission.results])

    @property
    def replayed(self) -> bool:
        return self.verdict.status != "drifted"

    @property
    def ranked(self) -> bool:
        return len(self.runs) == len(SUITES[self.submission.suite]) and self.replayed

    @property
    def checked(self) -> str:
        return self.verdict.status

    @property
    def version(self) -> str:
        return ", ".join(
            dict.fromkeys(run.versions.get("af-envs", "unknown") for run in self.submission.results)
        )

    @property
    def hardware(self) -> Counter[str]:
        def described(run: RunRecord) -> str:
            parts = (value for key, value in run.hardware.items() if value and key != "rounding")
            return f"{', '.join(parts)}; device {run.device}"

        return self._runs_by(described)

    @property
    def libraries(self) -> Counter[str]:
        return self._runs_by(lambda run: ", ".join(map(" ".join, run.versions.items())))

    def _runs_by(self, described: Callable[[RunRecord], str]) -> Counter[str]:
        return Counter(
            described(run) for run in self.submission.results + self.submission.curve for _ in run.seeds
        )

    @cached_property
    def scores(self) -> dict[str, Array]:
        """Of each seed, on the tasks that have any."""
        return {
            task: np.array([seed.score for seed in run.seeds])
            for task, run in self.runs.items()
            if run.score is not None
        }

    @property
    def _scores(self) -> list[Array]:
        return list(self.scores.values())

    @cached_property
    def iqm(self) -> float:
        return float(interquartile_mean(self._scores))

    @property
    def mean(self) -> float:
        return mean_of_tasks(self._scores)[0] if self._scores else -math.inf

    @property
    def score(self) -> float:
        """What its suite ranks by."""
        return self.mean if is_ranked_by_mean(self.submission.suite) else self.iqm

    @cached_property
    def interval(self) -> tuple[float, float]:
        """Of that."""
        if is_ranked_by_mean(self.submission.suite):
            return mean_of_tasks(self._scores)[1] or (self.mean, self.mean)
        return bootstrap_interval(self._scores)


def _averaged(runs: list[RunRecord]) -> RunRecord:
    """An instance's budgets count as one seed, since they are no independent draws."""
    if len(runs) == 1:
        return runs[0]
    budgets = defaultdict(list)
    for seed in (seed for run in runs for seed in run.seeds):
        budgets[seed.seed].append(seed.model_dump())
    seeds = []
    for own in budgets.values():
        seconds = {key: fmean(seed[key] for seed in own) for key in ("fit_seconds", "evaluation_seconds")}
        seeds.append(own[0] | {key: mean for key, mean in summarise(own).items() if key in METRICS} | seconds)
    return RunRecord.model_validate(runs[0].model_dump() | summarise(seeds) | {"seeds": seeds}, strict=False)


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
                    archive = entry.listing.archive if entry.listing else None
                    standings.append(
                        Standing(entry.submission, verdict, folder, entry.needs_archive(), archive)
                    )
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
