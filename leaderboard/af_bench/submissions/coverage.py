"""Which of its suite's runs an entry has, and which are left."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from af_bench.records.results import Result
from af_bench.records.schema import RunRecord, Submission
from af_bench.suites import Part, budgets_of, parts_of, short_name, suite_runs, task_of

Key = tuple[str, int | None]  # a dataset, and its labels if the entry runs it at several budgets


def part_key(run: RunRecord) -> Key:
    """Of a ranked result."""
    return run.dataset, run.labels_allowed if run.labels_allowed in budgets_of(task_of(run.dataset)) else None


def wanted_parts(submission: Submission) -> dict[Key, Part]:
    each_budget = any(part_key(run)[1] is not None for run in submission.results)
    return {(part.dataset, part.labels): part for part in parts_of(suite_runs(submission.suite), each_budget)}


def missing_parts(submission: Submission) -> list[Part]:
    present = set(map(part_key, submission.results))
    return [part for key, part in wanted_parts(submission).items() if key not in present]


def incompleteness(submission: Submission) -> str | None:
    if not (missing := missing_parts(submission)):
        return None
    tasks = ", ".join(dict.fromkeys(short_name(part.task) for part in missing))
    return (
        f"The entry is incomplete, and so is not ranked: it lacks {_count(missing)} of the "
        f"{_count(list(wanted_parts(submission).values()))} runs of {submission.suite}, on {tasks}."
    )


def runs_left(parts: list[Part], results: Mapping[Key, Result], jobs: int) -> str | None:
    """A run is taken to last as long as the finished ones of its task did, or else those of any task."""
    if not (left := [part for part in parts if (part.dataset, part.labels) not in results]):
        return None
    seconds = defaultdict[str, list[float]](list)
    for (dataset, _), result in results.items():
        seconds[task_of(dataset)] += [
            seed["fit_seconds"] + seed["evaluation_seconds"] for seed in result["seeds"]
        ]
    counted = f"{_count(left)} of {_count(parts)} runs are left"
    if not (known := [own for task in seconds.values() for own in task]):
        return f"{counted}. The first result will show how long they take."
    total = sum(len(part.seeds) * fmean(seconds.get(part.task) or known) for part in left)
    return f"{counted}, which will take about {_duration(total / min(jobs, _count(left)))}."


def _count(parts: list[Part]) -> int:
    return sum(len(part.seeds) for part in parts)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 2):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
