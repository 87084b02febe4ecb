"""The rankings and the tables of each task, as cells that every format can print."""

from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from af_bench.metrics.measure import METRICS
from af_bench.records.schema import RunRecord
from af_bench.reports.tables import NOT_APPLICABLE, with_margin
from af_bench.site.standings import Standing, beats_limit
from af_bench.submissions.suites import SUITES, short_name

_FIGURES = {key: metric.heading or key for key, metric in METRICS.items() if metric.on_site}


class Cell(NamedTuple):
    text: str
    value: float | None = None  # what it sorts by, and what CSV gets
    link: str | None = None
    flag: str = ""


@dataclass(frozen=True)
class Board:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    unreplayed: int = 0  # so many rows at the end are never sorted among the others


def rankings(standings: list[Standing]) -> list[Board]:
    """One for each division of one suite. Equal means share a rank."""
    boards = []
    ordered = sorted(
        standings, key=lambda s: (s.division, not s.ranked, -s.iqm if s.ranked else -len(s.runs))
    )
    for division, group in groupby(ordered, lambda standing: standing.division):
        members = list(group)
        header = ["rank", "method", "IQM", "95% low", "95% high", "mean", "tasks", "checked"]
        boards.append(Board(division, header, [_ranking_row(standing, members) for standing in members]))
    return boards


def _ranking_row(standing: Standing, entrants: list[Standing]) -> list[Cell]:
    done, total = len(standing.runs), len(SUITES[standing.submission.suite])
    rank, figures = Cell("unranked"), [Cell(NOT_APPLICABLE)] * 4
    if standing.ranked:
        rank = _number(1 + sum(other.ranked and other.iqm > standing.iqm + 1e-6 for other in entrants), 0)
        figures = [_number(value, 1) for value in (standing.iqm, *standing.interval, standing.mean)]
    method = _method(standing, list(standing.runs.values()))
    return [rank, method, *figures, Cell(f"{done} of {total}", done), Cell(standing.checked)]


def task_board(dataset: str, standings: list[Standing]) -> Board:
    entrants = [standing for standing in standings if dataset in standing.runs]
    entrants.sort(
        key=lambda standing: (
            not standing.replayed,
            standing.division,
            -(standing.runs[dataset].return_ or 0),
        )
    )
    header = ["method", *_FIGURES.values(), "edges", "labels", "probes", "seconds", "track", "checked"]
    rows = [_task_row(standing, dataset) for standing in entrants]
    return Board(short_name(dataset), header, rows, sum(not standing.replayed for standing in entrants))


def _task_row(standing: Standing, dataset: str) -> list[Cell]:
    run = standing.runs[dataset]
    result = run.model_dump()
    seconds = float(np.mean([seed.fit_seconds + seed.evaluation_seconds for seed in run.seeds]))
    return [
        _method(standing, [run]),
        *(Cell(with_margin(result, key), result[key]) for key in _FIGURES),
        Cell(NOT_APPLICABLE) if result["edges_audited"] is None else _number(result["edges_audited"], 0),
        _number(run.labels_used, 0),
        _number(run.probes_used, 0),
        _number(seconds, 1),
        Cell(standing.division),
        Cell(standing.checked),
    ]


def _method(standing: Standing, runs: list[RunRecord]) -> Cell:
    suspect = standing.submission.suite == "controls" and any(map(beats_limit, runs))
    return Cell(standing.submission.method, link=standing.submission.code, flag="beats the limit" * suspect)


def _number(value: float, decimals: int) -> Cell:
    return Cell(f"{value:z,.{decimals}f}", value)
