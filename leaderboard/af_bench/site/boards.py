"""The rankings, and the table of each task."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

import numpy as np

from af_bench.comparing.boards import Board, Cell, number
from af_bench.comparing.paper import seed_counts, seen_columns
from af_bench.comparing.rows import Row
from af_bench.metrics.measure import METRICS
from af_bench.records.results import COUNTED, Result
from af_bench.records.schema import RunRecord
from af_bench.reports.tables import NOT_APPLICABLE, with_margin
from af_bench.site.ceilings import Ceiling
from af_bench.site.standings import Standing, beats_limit
from af_bench.suites import SUITES, budgets_of, is_ranked_by_mean, short_name, superseded

_FIGURES = {key: metric.heading or key for key, metric in METRICS.items() if metric.on_site}
# The first click on a heading puts the best first.
ASCENDING = {
    "rank",
    "method",
    "gap",
    "worst task",
    "traces",
    "labels",
    "probes",
    "seconds",
    "track",
    "checked",
} | {heading for key, heading in _FIGURES.items() if METRICS[key].lower_is_better}
_Columns = dict[str, Callable[[Row], Cell]]


def rankings(standings: list[Standing]) -> list[Board]:
    """One for each division of one suite. Equal scores share a rank."""
    boards = []
    ordered = sorted(
        standings, key=lambda s: (s.division, not s.ranked, -s.score if s.ranked else -len(s.runs))
    )
    seen, ceiling = _seen_columns(standings), Ceiling.of(standings)
    for division, group in groupby(ordered, lambda standing: standing.division):
        members = list(group)
        suite = members[0].submission.suite
        if is_ranked_by_mean(suite):
            figure, other, method = "mean", "IQM", "mean of its tasks, with Student's interval"
        else:
            figure, other = "IQM", "mean"
            method = "interquartile mean of the scores, with its stratified bootstrap interval"
        header = ["rank", "method", figure, "95% low", "95% high", "gap", other, "worst task", "worst score"]
        boards.append(
            Board(
                division,
                [*header, "labels", *seen, "seeds", "tasks", "version", "checked", "traces"],
                [_ranking_row(standing, members, seen, ceiling) for standing in members],
                caption=f"The af-envs {suite} suite{superseded(suite)}, ranked by the {method}. "
                "The gap is to the ceiling: on each task, the best entry that sees every action.",
                label=f"{suite} {division}",
                best={"mean": max, "IQM": max},
            )
        )
    return boards


def _ranking_row(
    standing: Standing, entrants: list[Standing], seen: _Columns, ceiling: Ceiling | None
) -> list[Cell]:
    suite, runs, absent = standing.submission.suite, standing.runs, Cell(NOT_APPLICABLE)
    rank, figures = Cell("unranked"), [absent] * 7
    if standing.ranked:
        rank = number(1 + sum(other.ranked and other.score > standing.score + 1e-6 for other in entrants), 0)
        lowest, task = min((run.score, task) for task, run in runs.items() if run.score is not None)
        figures = [
            *(number(value, 1) for value in (standing.score, *standing.interval)),
            number(ceiling.score - standing.score, 1) if ceiling else absent,
            number(standing.iqm if is_ranked_by_mean(suite) else standing.mean, 1),
            Cell(short_name(task)),
            number(lowest, 1),
        ]
    seeds = [len(run.seeds) for run in runs.values()]
    return [
        *(rank, _method(standing, list(runs.values())), *figures, Cell(standing.row.labels)),
        *(cell(standing.row) for cell in seen.values()),
        Cell(seed_counts(seeds), order=min(seeds, default=None)),
        Cell(f"{len(runs)} of {len(SUITES[suite])}", order=len(runs)),
        *(Cell(standing.version), Cell(standing.checked)),
        Cell("archive" if standing.needs_archive else "clone"),
    ]


def task_board(task: str, standings: list[Standing]) -> Board:
    entrants = [standing for standing in standings if task in standing.runs]
    entrants.sort(
        key=lambda standing: (not standing.replayed, standing.division, -(standing.runs[task].return_ or 0))
    )
    suite, seen = next(name for name, tasks in SUITES.items() if task in tasks), _seen_columns(entrants)
    over = f"instances, each at {len(budgets)} label budgets" if (budgets := budgets_of(task)) else "seeds"
    return Board(
        short_name(task),
        ["method", *_FIGURES.values(), "edges", "labels", "probes", *seen, "seconds", "track", "checked"],
        [_task_row(standing, task, seen) for standing in entrants],
        sum(not standing.replayed for standing in entrants),
        f"{task} of the af-envs {suite} suite{superseded(suite)}, over {SUITES[suite][task]} {over}. "
        "± reaches the far end of the 95% interval.",
        _FIGURES.values(),
        best={heading: min if METRICS[key].lower_is_better else max for key, heading in _FIGURES.items()},
        rivals=[own.division if own.replayed and not own.row.sees_actions else None for own in entrants],
    )


def _task_row(standing: Standing, task: str, seen: _Columns) -> list[Cell]:
    run = standing.runs[task]
    result, own = (
        run.model_dump(),
        replace(standing.row, runs=[r for r in standing.row.runs if r.task == task]),
    )
    seconds = float(np.mean([seed.fit_seconds + seed.evaluation_seconds for seed in run.seeds]))
    return [
        _method(standing, [run])._replace(aside=standing.division * (standing.division != "action-free")),
        *(_figure(result, key) for key in _FIGURES),
        Cell(NOT_APPLICABLE) if result["edges_audited"] is None else number(result["edges_audited"], 0),
        Cell(own.labels, order=run.labels_used) if budgets_of(task) else number(run.labels_used, 0),
        number(run.probes_used, 0),
        *(cell(own) for cell in seen.values()),
        number(seconds, 1),
        Cell(standing.division),
        Cell(standing.checked),
    ]


def _figure(result: Result, key: str) -> Cell:
    """A mean of one seed has no interval, and would look exact."""
    counted, seeds = sum(seed[key] is not None for seed in result["seeds"]), len(result["seeds"])
    flag = f"{counted} of {seeds} seeds" if 0 < counted < seeds else ""
    return Cell(with_margin(result, key), result[key], flag=flag, interval=result["intervals"].get(key))


def _seen_columns(standings: list[Standing]) -> _Columns:
    """Outside data is marked beside the name, and the entry's card says what it was."""
    columns = seen_columns([standing.row for standing in standings])
    return {name: cell for name, cell in columns.items() if name in COUNTED.values()}


def _method(standing: Standing, runs: list[RunRecord]) -> Cell:
    suite = standing.submission.suite
    flags = {
        "beats the limit": suite == "controls" and any(map(beats_limit, runs)),
        "outside data": bool(standing.row.outside_data),
    }
    return Cell(
        standing.name, link=f"{suite}.html#{standing.anchor}", flag=", ".join(filter(flags.get, flags))
    )
