"""Score against labels, under the ceiling. Each picture has its own legend, for narrow screens."""

from pathlib import Path
from typing import Any

import numpy as np

from af_bench.comparing.figures import INK, MARKERS, colours, drawing, legend
from af_bench.comparing.statistics import mean_of_tasks
from af_bench.records.tracks import TRACKS
from af_bench.site.ceilings import Ceiling
from af_bench.site.standings import Standing
from af_bench.suites import SUITES, budgets_of, is_ranked_by_mean, short_name
from af_datasets.types import Array

_PLACES = ("smallest", "middle", "largest")
_LONGEST_NAME = 20

Curve = dict[int, list[Array]]  # at each budget, the seeds' scores on each of the picture's tasks


def write_curves(suite: str, standings: list[Standing], folder: Path) -> dict[str, str]:
    """Gives each picture's file name with its title. An entry has one colour in all of them."""
    entrants = [own for own in standings if own.ranked and (own.submission.curve or _has_budgets(own))]
    if not entrants:
        return {}
    entrants.sort(key=lambda own: -own.score)
    ceiling, tasks, pictures = Ceiling.of(standings), list(entrants[0].scores), {}
    by_task = {task: [own.method.curve(task) for own in entrants] for task in tasks}
    if is_ranked_by_mean(suite):
        means = [
            {
                place: [by_task[task][entrant][budgets_of(task)[place]] for task in tasks]
                for place in range(len(_PLACES))
            }
            for entrant in range(len(entrants))
        ]
        pictures[name := f"{suite}-curve.svg"] = title = f"{suite}: mean of {len(SUITES[suite])} tasks"
        _draw(
            folder / name,
            title,
            entrants,
            means,
            ceiling.score if ceiling else None,
            dict(enumerate(_PLACES)),
        )
    for task, found in by_task.items():
        curves = [{labels: [scores] for labels, scores in own.items()} for own in found]
        ticks = {labels: f"{labels:,}" for labels in sorted(set().union(*curves))}
        pictures[name := f"{short_name(task)}-curve.svg"] = title = short_name(task)
        _draw(folder / name, title, entrants, curves, ceiling.on_tasks[task] if ceiling else None, ticks)
    return pictures


def _has_budgets(standing: Standing) -> bool:
    return len({run.labels_allowed for run in standing.submission.results}) > 1


def _draw(
    path: Path,
    title: str,
    entrants: list[Standing],
    curves: list[Curve],
    ceiling: float | None,
    ticks: dict[int, str],
) -> None:
    """Budgets grow by factors, so they stand at even steps."""
    steps, best = list(ticks), np.full(len(ticks), np.nan)
    with drawing(path, 4.1, max(3.0, 0.17 * len(entrants) + 0.8)) as figure:
        axes = figure.subplots()
        lines: list[tuple[str, Any]] = []
        if ceiling is not None:
            lines.append((f"ceiling: {ceiling:z.0f}", axes.axhline(ceiling, color=INK, linestyle="--", lw=1)))
        for rank, (own, curve, colour) in enumerate(zip(entrants, curves, colours(len(curves)), strict=True)):
            points = [mean_of_tasks(curve[step]) if step in curve else (np.nan, None) for step in steps]
            means, is_apart = [mean for mean, _ in points], own.division not in TRACKS
            shift = 0.2 * ((rank + 0.5) / len(entrants) - 0.5)  # so that intervals do not overlap
            bars = axes.errorbar(
                np.arange(len(steps)) + shift,
                means,
                [ends[1] - mean if ends else 0 for mean, ends in points],
                fmt=MARKERS[rank % len(MARKERS)] + (":" if is_apart else "-"),
                color=colour,
                markersize=4,
                elinewidth=0.5,
            )
            lines.append((own.name, bars.lines[0]))
            best = np.fmax(best, means)
        if ceiling is not None:
            gap = axes.fill_between(
                range(len(steps)), np.minimum(best, ceiling), ceiling, color=INK, alpha=0.1, linewidth=0
            )
            lines.append(("gap", gap))
        low, high = axes.get_ylim()
        axes.set(xlabel="label budget", ylabel="score", ylim=(np.clip(low, -30, -5), np.clip(high, 105, 130)))
        axes.set_xticks(range(len(steps)), list(ticks.values()))
        axes.set_title(title, loc="left", fontsize=9)
        legend(
            figure,
            lines,
            "outside right center",
            _LONGEST_NAME,
            fontsize=8,
            labelspacing=0.4,
            handlelength=1.6,
        )
