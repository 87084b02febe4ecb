"""The rankings, and the table of each task."""

from itertools import groupby

import numpy as np

from af_bench.comparing.boards import Board, Cell, number
from af_bench.comparing.paper import seed_counts
from af_bench.metrics.measure import METRICS
from af_bench.records.schema import RunRecord
from af_bench.reports.tables import NOT_APPLICABLE, with_margin
from af_bench.site.standings import Standing, beats_limit
from af_bench.submissions.suites import SUITES, short_name

_FIGURES = {key: metric.heading or key for key, metric in METRICS.items() if metric.on_site}
# The first click on a heading puts the best first.
ASCENDING = {"rank", "method", "labels", "probes", "seconds", "track", "checked"} | {
    heading for key, heading in _FIGURES.items() if METRICS[key].lower_is_better
}
_RANKING = ["rank", "method", "IQM", "95% low", "95% high", "mean", "worst task", "seeds", "tasks", "checked"]


def rankings(standings: list[Standing]) -> list[Board]:
    """One for each division of one suite. Equal means share a rank."""
    boards = []
    ordered = sorted(
        standings, key=lambda s: (s.division, not s.ranked, -s.iqm if s.ranked else -len(s.runs))
    )
    for division, group in groupby(ordered, lambda standing: standing.division):
        members = list(group)
        caption = (
            f"The af-envs {members[0].submission.suite} suite, ranked by the interquartile mean of the "
            "scores, with its stratified bootstrap interval."
        )
        rows = [_ranking_row(standing, members) for standing in members]
        boards.append(Board(division, _RANKING, rows, caption=caption))
    return boards


def _ranking_row(standing: Standing, entrants: list[Standing]) -> list[Cell]:
    done, total = len(standing.runs), len(SUITES[standing.submission.suite])
    rank, figures, worst = Cell("unranked"), [Cell(NOT_APPLICABLE)] * 4, Cell(NOT_APPLICABLE)
    runs = list(standing.runs.values())
    if standing.ranked:
        rank = number(1 + sum(other.ranked and other.iqm > standing.iqm + 1e-6 for other in entrants), 0)
        figures = [number(value, 1) for value in (standing.iqm, *standing.interval, standing.mean)]
        score, dataset = min((run.score, run.dataset) for run in runs if run.score is not None)
        worst = Cell(f"{score:z.1f} on {short_name(dataset)}", score)
    seeds = [len(run.seeds) for run in runs]
    return [
        *(rank, _method(standing, runs), *figures, worst, Cell(seed_counts(seeds), min(seeds))),
        *(Cell(f"{done} of {total}", done), Cell(standing.checked)),
    ]


def task_board(dataset: str, standings: list[Standing]) -> Board:
    entrants = [standing for standing in standings if dataset in standing.runs]
    entrants.sort(
        key=lambda standing: (
            not standing.replayed,
            standing.division,
            -(standing.runs[dataset].return_ or 0),
        )
    )
    suite = next(name for name, tasks in SUITES.items() if dataset in tasks)
    return Board(
        short_name(dataset),
        ["method", *_FIGURES.values(), "edges", "labels", "probes", "seconds", "track", "checked"],
        [_task_row(standing, dataset) for standing in entrants],
        sum(not standing.replayed for standing in entrants),
        f"{dataset} of the af-envs {suite} suite, over {SUITES[suite][dataset]} seeds. "
        "± reaches the far end of the 95% interval.",
        _FIGURES.values(),
    )


def _task_row(standing: Standing, dataset: str) -> list[Cell]:
    run = standing.runs[dataset]
    result = run.model_dump()
    seconds = float(np.mean([seed.fit_seconds + seed.evaluation_seconds for seed in run.seeds]))
    return [
        _method(standing, [run]),
        *(Cell(with_margin(result, key), result[key], interval=run.intervals.get(key)) for key in _FIGURES),
        Cell(NOT_APPLICABLE) if result["edges_audited"] is None else number(result["edges_audited"], 0),
        number(run.labels_used, 0),
        number(run.probes_used, 0),
        number(seconds, 1),
        Cell(standing.division),
        Cell(standing.checked),
    ]


def _method(standing: Standing, runs: list[RunRecord]) -> Cell:
    suite = standing.submission.suite
    suspect = suite == "controls" and any(map(beats_limit, runs))
    return Cell(standing.name, link=f"{suite}.html#{standing.anchor}", flag="beats the limit" * suspect)
