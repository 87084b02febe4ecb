"""The front page's pictures of the challenge suite."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from af_bench.comparing.figures import INK, colours, drawing, legend, margin, shortened, write_label_curves
from af_bench.comparing.rows import Row
from af_bench.site.questions import ABILITIES
from af_bench.site.standings import Standing
from af_bench.suites import short_name
from af_datasets.tasks.task import LEVELS

_LABELS_ALONE = "bc-labels"
_METHOD, _FLOOR, _CEILING = colours(3)


def write_overview(standings: list[Standing], folder: Path) -> list[str]:
    """Gives the names of the pictures that there are figures for."""
    ordered = sorted(standings, key=lambda standing: (not standing.ranked, -standing.mean))
    methods = [standing.row for standing in ordered if standing.replayed]
    entrants = [method for method in methods if not method.sees_actions]
    if not entrants:
        return []
    _write_scores(entrants, [method for method in methods if method.sees_actions], folder / "scores.svg")
    _write_abilities(sorted(methods, key=lambda method: method.sees_actions), folder / "abilities.svg")
    curves = [own.method for own in ordered if own.replayed and own.submission.curve]
    if curves:
        write_label_curves(curves, _by_level(), folder / "label-curves.svg")
    return ["scores", "abilities", *["label-curves"] * bool(curves)]


def _by_level() -> list[str]:
    return [f"af/{family}/{level}-v0" for level in LEVELS for family in ABILITIES]


def _write_scores(entrants: list[Row], informed: list[Row], path: Path) -> None:
    floors = [method for method in entrants if method.name == _LABELS_ALONE]
    lines = {"ceiling: the best with actions": (informed, _CEILING), "labels alone": (floors, _FLOOR)}
    with drawing(path, 10.5, 2 * (0.19 * len(entrants) + 0.6) + 0.4) as figure:
        panels = figure.subplots(len(LEVELS), len(ABILITIES), sharex=True, sharey=True)
        for axes, task in zip(panels.flat, _by_level(), strict=True):
            for row, method in enumerate(entrants):
                if (scores := method.scores(task)) is not None:
                    axes.errorbar(scores.mean(), row, xerr=margin(scores), fmt="o", ms=5, color=_METHOD, lw=1)
            for group, colour in lines.values():
                if means := [own.mean() for method in group if (own := method.scores(task)) is not None]:
                    axes.axvline(max(means), color=colour, linestyle="--", linewidth=1.3)
            _name_rows(axes, [method.name for method in entrants], short_name(task))
        handles = {name: Line2D([], [], color=colour, linestyle="--") for name, (_, colour) in lines.items()}
        handles["mean score and 95% interval"] = Line2D([], [], color=_METHOD, marker="o", linewidth=1)
        legend(figure, handles, "outside lower center", ncols=3)


def _write_abilities(methods: list[Row], path: Path) -> None:
    with drawing(path, 10.5, 0.23 * len(methods) + 1.1) as figure:
        panels = figure.subplots(1, len(ABILITIES), sharex=True, sharey=True)
        for axes, (family, ability) in zip(panels, ABILITIES.items(), strict=True):
            for row, method in enumerate(methods):
                if scores := method.on_all([f"af/{family}/{level}-v0" for level in LEVELS]):
                    mean = float(np.mean([task.mean() for task in scores]))
                    bars = axes.barh(row, mean, color=_CEILING if method.sees_actions else _METHOD)
                    axes.bar_label(bars, [f"{mean:z.0f}"], padding=2, fontsize=8)
            _name_rows(axes, [method.name for method in methods], ability)
        tracks = {"action-free": _METHOD, "with actions": _CEILING}
        handles = {name: Line2D([], [], color=colour, linewidth=6) for name, colour in tracks.items()}
        legend(figure, handles, "outside lower center", ncols=2)


def _name_rows(axes: Axes, names: list[str], title: str) -> None:
    axes.set_yticks(range(len(names)), [shortened(name, 24) for name in names])
    axes.set(title=title, xlim=(-25, 115), xticks=[0, 50, 100], ylim=(len(names) - 0.4, -0.6))
    axes.grid(axis="y", color=INK, alpha=0.08)
