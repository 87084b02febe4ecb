"""The tables that go into a paper."""

from collections import defaultdict

from af_bench.comparing.boards import MISSING, Board, Cell, number
from af_bench.comparing.methods import Method
from af_bench.comparing.statistics import bootstrap_interval, interquartile_mean, probability_of_improvement
from af_bench.errors import BenchError
from af_bench.records.results import interval
from af_bench.reports.tables import NOT_APPLICABLE
from af_bench.submissions.suites import short_name
from af_datasets.types import Array


def scored(methods: list[Method], tasks: list[str]) -> list[str]:
    """The tasks that count in an aggregate: all but those that are known to have no score."""
    runs = [run for method in methods for run in method.runs]
    without = {run.dataset for run in runs} - {run.dataset for run in runs if run.scores}
    if not (left := [task for task in tasks if task not in without]):
        raise BenchError("None of these runs has a score, so there is nothing to compare.")
    return left


def comparison(methods: list[Method], tasks: list[str], title: str) -> Board:
    """The probabilities are those of the first method that has every task."""
    counted = scored(methods, tasks)
    whole = [method.on_all(counted) for method in methods]
    lead = next((place for place, scores in enumerate(whole) if scores), 0)
    figures = [*map(short_name, tasks), "IQM", f"P({methods[lead].name} is better)"]
    rows = [
        [
            Cell(method.name),
            *(_mean(method.scores(task)) for task in tasks),
            _iqm(scores),
            Cell(MISSING) if method is methods[lead] else _chance(whole[lead], scores),
            Cell(seed_counts([len(own) for own in map(method.scores, counted) if own is not None])),
            Cell(method.division),
        ]
        for method, scores in zip(methods, whole, strict=True)
    ]
    caption = (
        "Mean scores, where 0 is a random policy and 100 the optimum or the expert. IQM is their "
        "interquartile mean, and P the probability of improvement. ± reaches the far end of a 95% interval: "
        "Student's t for a task, and a stratified bootstrap for the aggregates."
    )
    caption += " A method that lacks a task has no aggregate." * (not all(whole))
    return Board(title, ["method", *figures, "seeds", "track"], rows, 0, caption + _copies(methods), figures)


def improvements(methods: list[Method], tasks: list[str], title: str) -> Board:
    counted = scored(methods, tasks)
    whole = {method.name: scores for method in methods if (scores := method.on_all(counted))}
    rows = [
        [
            Cell(name),
            *(Cell(MISSING) if ours is theirs else _chance(ours, theirs) for theirs in whole.values()),
        ]
        for name, ours in whole.items()
    ]
    caption = (
        "The probability that a seed of the row's method beats one of the column's, on a random task. A tie "
        "counts half. ± reaches the far end of the 95% stratified bootstrap interval."
    )
    columns = [f"over {name}" for name in whole]
    return Board(title, ["method", *columns], rows, 0, caption, columns)


def seed_counts(counts: list[int]) -> str:
    return " to ".join(map(str, dict.fromkeys([min(counts), max(counts)]))) if counts else MISSING


def _mean(scores: Array | None) -> Cell:
    if scores is None or not len(scores):
        return Cell(MISSING if scores is None else NOT_APPLICABLE)
    return number(float(scores.mean()), 1, interval(scores.tolist(), is_share=False))


def _iqm(tasks: list[Array] | None) -> Cell:
    if tasks is None:
        return Cell(MISSING)
    return number(float(interquartile_mean(tasks)), 1, bootstrap_interval(tasks) if _varies(tasks) else None)


def _chance(ours: list[Array] | None, theirs: list[Array] | None) -> Cell:
    if ours is None or theirs is None:
        return Cell(MISSING)
    chance, ends = probability_of_improvement(ours, theirs)
    return number(chance, 2, ends if _varies(ours + theirs) else None)


def _varies(tasks: list[Array]) -> bool:
    """Resampling one seed would claim that it is certain."""
    return min(map(len, tasks)) > 1


def _copies(methods: list[Method]) -> str:
    hashes = defaultdict(set)
    for run in (run for method in methods for run in method.runs):
        hashes[short_name(run.dataset)].add(run.dataset_sha256)
    unlike = ", ".join(task for task, own in hashes.items() if len(own) > 1)
    return f" The methods did not all run on the same copy of {unlike}." * bool(unlike)
