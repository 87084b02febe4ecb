"""The tables that go into a paper."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from af_bench.comparing.boards import MISSING, Board, Cell, number
from af_bench.comparing.methods import Method
from af_bench.comparing.rows import Row, rows_of, span
from af_bench.comparing.statistics import (
    bootstrap_interval,
    interquartile_mean,
    mean_of_tasks,
    probability_of_improvement,
)
from af_bench.errors import BenchError
from af_bench.records.results import COUNTED
from af_bench.reports.tables import NOT_APPLICABLE
from af_bench.suites import short_name
from af_datasets.types import Array


def scored(methods: list[Method], tasks: list[str]) -> list[str]:
    """The tasks that count in an aggregate: all but those that are known to have no score."""
    runs = [run for method in methods for run in method.runs]
    without = {run.task for run in runs} - {run.task for run in runs if run.scores}
    if not (left := [task for task in tasks if task not in without]):
        raise BenchError("None of these runs has a score, so there is nothing to compare.")
    return left


def comparison(methods: list[Method], tasks: list[str], title: str) -> Board:
    """Each row is set against the first method that has every task, at the same labels."""
    counted, rows = scored(methods, tasks), rows_of(methods)
    whole = [row for row in rows if row.on_all(counted)]
    lead = next(
        (method.name for method in methods if any(row.name == method.name for row in whole)), rows[0].name
    )
    leads = [row for row in whole if row.name == lead]
    aggregates = ["mean", "IQM", "success"]
    against = [f"paired difference ({lead} - row)", f"P({lead} is better)"]
    seen = seen_columns(rows)
    cells = [
        [
            Cell(row.name),
            Cell(row.labels),
            *(_mean(row.scores(task)) for task in tasks),
            *_aggregates(row, counted),
            *(_versus(figure, _opponent(row, leads), row, counted) for figure in (difference, _chance)),
            *(cell(row) for cell in seen.values()),
            Cell(seed_counts([len(own) for own in map(row.scores, counted) if own is not None])),
            Cell(row.division),
        ]
        for row in rows
    ]
    caption = (
        "Mean scores, where 0 is a random policy and 100 the optimum or the expert. On a core task, 0 is the "
        "better of acting at random and idling. IQM is the interquartile mean, and P the probability of "
        "improvement. A difference is paired by instance and seed, at the same labels. ± reaches the far end "
        "of a 95% interval: a stratified bootstrap for IQM and P, and Student's t for the rest."
    )
    names = list(map(short_name, tasks))
    return Board(
        title,
        ["method", "labels", *names, *aggregates, *against, *seen, "seeds", "track"],
        cells,
        caption=caption,
        with_intervals=[*names, *aggregates, *against],
        warning=warning(rows, counted),
        label=f"{title} comparison",
        best=dict.fromkeys([*names, *aggregates], max),
        rivals=[None if row.sees_actions else (id(row.level), row.division) for row in rows],
    )


def seen_columns(rows: list[Row]) -> dict[str, Callable[[Row], Cell]]:
    """What methods saw beyond their labels. There is a column only where one of them saw any."""

    def count(key: str) -> Callable[[Row], Cell]:
        return lambda row: number(row.most(key), 0)

    columns = {name: count(key) for key, name in COUNTED.items() if any(row.most(key) for row in rows)}
    if any(row.outside_data for row in rows):
        columns["outside data"] = lambda row: Cell(row.outside_data or MISSING)
    return columns


def improvements(methods: list[Method], tasks: list[str], title: str) -> Board:
    caption = (
        "The probability that a seed of the row's method beats one of the column's, on a random task and at "
        "the same labels. A tie counts half. ± reaches the far end of the 95% stratified bootstrap interval."
    )
    return _all_pairs(
        _chance, methods, tasks, Board(title, [], [], caption=caption, label=f"{title} improvement")
    )


def differences(methods: list[Method], tasks: list[str], title: str) -> Board:
    caption = (
        "The row's mean score less the column's, on the instances and seeds that they share and at the same "
        "labels. ± reaches the far end of the paired 95% interval from Student's t."
    )
    return _all_pairs(
        difference, methods, tasks, Board(title, [], [], caption=caption, label=f"{title} difference")
    )


def seed_counts(counts: list[int]) -> str:
    return span(counts) if counts else MISSING


def warning(rows: list[Row], tasks: list[str]) -> str:
    """Whatever makes the rows less than alike."""
    unlike = defaultdict[str, list[str]](list)
    for task in tasks:
        units = [own for row in rows if (own := row.units(task))]
        runs = [run for row in rows for run in row.runs if run.task == task]
        findings = {
            "Not every method ran on {}, and one that lacks a task has no aggregate.": len(units) < len(rows),
            "The methods did not all run on the same instances of {}.": _vary(
                {key[0] for key in own} for own in units
            ),
            "The methods did not all run the same seeds on {}.": _vary(
                {key[1] for key in own} for own in units
            ),
            "The methods did not all run on the same copy of the dataset of {}.": (
                len({(run.dataset, run.dataset_sha256) for run in runs}) > len({run.dataset for run in runs})
            ),
        }
        for text in filter(findings.get, findings):
            unlike[text].append(short_name(task))
    for row in rows:
        if len({run.source_sha256 for run in row.runs} - {None}) > 1:
            unlike["The runs of {} were made by more than one version of its source."].append(row.name)
    sentences = [text.format(", ".join(dict.fromkeys(names))) for text, names in unlike.items()]
    return " ".join(["Warning:", *sentences]) if sentences else ""


def _vary(sets: Iterable[set[Any]]) -> bool:
    return len(set(map(frozenset, sets))) > 1


def _all_pairs(
    figure: Callable[[Row, Row, list[str]], Cell], methods: list[Method], tasks: list[str], board: Board
) -> Board:
    counted = scored(methods, tasks)
    rows = [row for row in rows_of(methods) if row.on_all(counted)]
    by_method = {row.name: [own for own in rows if own.name == row.name] for row in rows}
    columns = [f"over {name}" for name in by_method]
    cells = [
        [
            Cell(row.name),
            Cell(row.labels),
            *(_versus(figure, row, _opponent(row, theirs), counted) for theirs in by_method.values()),
        ]
        for row in rows
    ]
    header = ["method", "labels", *columns]
    return replace(board, header=header, rows=cells, with_intervals=columns, warning=warning(rows, counted))


def _opponent(row: Row, theirs: list[Row]) -> Row | None:
    """Another method's row at the same labels. A ceiling is set against a method's one overall row, too."""
    if not theirs or theirs[0].name == row.name:
        return None
    if same := [own for own in theirs if own.level is row.level]:
        return same[0]
    is_overall = len(theirs) == 1 or theirs[0].level.name == "mean"
    return theirs[0] if is_overall and (row.sees_actions or theirs[0].sees_actions) else None


def _versus(
    figure: Callable[[Row, Row, list[str]], Cell], ours: Row | None, theirs: Row | None, tasks: list[str]
) -> Cell:
    if ours and theirs and ours.on_all(tasks) and theirs.on_all(tasks):
        return figure(ours, theirs, tasks)
    return Cell(MISSING)


def _mean(scores: Array | None) -> Cell:
    if scores is None or not len(scores):
        return Cell(MISSING if scores is None else NOT_APPLICABLE)
    return _over_tasks([scores])


def _over_tasks(tasks: list[Array]) -> Cell:
    mean, interval = mean_of_tasks(tasks)
    return number(mean, 1, interval)


def _aggregates(row: Row, tasks: list[str]) -> list[Cell]:
    if (scores := row.on_all(tasks)) is None:
        return [Cell(MISSING)] * 3
    iqm = number(
        float(interquartile_mean(scores)), 1, bootstrap_interval(scores) if _varies(scores) else None
    )
    success = Cell(NOT_APPLICABLE)
    if rates := [np.array([*own.values()]) for task in tasks if (own := row.units(task, "successes"))]:
        rate, interval = mean_of_tasks(rates)
        success = number(rate, 2, interval and np.clip(interval, 0, 1).tolist())
    return [_over_tasks(scores), iqm, success]


def difference(ours: Row, theirs: Row, tasks: list[str]) -> Cell:
    pairs = [(ours.units(task), theirs.units(task)) for task in tasks]
    gaps = [np.array([own[unit] - other[unit] for unit in own if unit in other]) for own, other in pairs]
    return _over_tasks(gaps) if all(map(len, gaps)) else Cell(MISSING)


def _chance(ours: Row, theirs: Row, tasks: list[str]) -> Cell:
    own, other = (row.on_all(tasks) or [] for row in (ours, theirs))
    chance, ends = probability_of_improvement(own, other)
    return number(chance, 2, ends if _varies(own + other) else None)


def _varies(tasks: list[Array]) -> bool:
    """Resampling one seed would claim that it is certain."""
    return min(map(len, tasks)) > 1
