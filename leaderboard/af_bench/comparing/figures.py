"""Performance profiles and label curves, and the style that all figures of methods share."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from af_bench.comparing.methods import Method
from af_bench.comparing.rows import rows_of
from af_bench.comparing.statistics import margin, performance_profile
from af_bench.suites import short_name

INK, _LIGHT_INK, _DARK_PAPER = "#1d2430", "#e4e7ec", "#14181f"
MARKERS = "osD^vP*X<>ph"
_LONGEST_NAME = 34
_PANELS_A_ROW = 4
_STYLE: Any = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon", "text.parse_math"), False),
    "font.size": 9,
    "axes.titlesize": 10,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "",
}


@contextmanager
def drawing(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A PDF for a paper, or an SVG that follows the reader's light or dark theme."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name may have letters that our font lacks
        yield (figure := Figure((width, height), layout="constrained"))
        undated = ("Date", "Creator", "Format", "Type") if path.suffix == ".svg" else ("CreationDate",)
        figure.savefig(path, transparent=True, metadata=dict.fromkeys(undated))
    if path.suffix == ".svg":
        # It brings its own background, since a page's theme button can overrule the browser's theme.
        light, dark = f"color:{INK};background:white", f"color:{_LIGHT_INK};background:{_DARK_PAPER}"
        themes = f"svg{{{light}}}@media(prefers-color-scheme:dark){{svg{{{dark}}}}}"
        text = path.read_text(encoding="utf-8").replace(f": {INK}", ": currentColor")
        path.write_text(text.replace("</style>", f"{themes}</style>", 1), encoding="utf-8")


def colours(count: int) -> list[str]:
    """No two alike, and none too dark or too pale for either theme."""
    paired = mpl.colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)])
    spread = mpl.colormaps["turbo"].resampled(8 * count)(np.linspace(0.1, 0.95, count))
    return list(map(to_hex, paired[:count] if count <= len(paired) else spread))


def _shortened(name: str, longest: int = _LONGEST_NAME) -> str:
    """Settings at the end may be all that tells two names apart."""
    return name if len(name) <= longest else f"{name[: longest // 2]}…{name[1 - longest // 2 :]}"


def legend(
    figure: Figure,
    lines: Collection[tuple[str, Any]],
    place: Any,
    longest: int = _LONGEST_NAME,
    **options: Any,
) -> None:
    # Given apart from their handles, names that start with an underscore are kept.
    names = [_shortened(name, longest) for name, _ in lines]
    figure.legend([handle for _, handle in lines], names, loc=place, **options)


def write_profile(methods: list[Method], tasks: list[str], path: Path) -> None:
    rows = rows_of(methods)
    whole = [(row, scores) for row in rows if (scores := row.on_all(tasks))]
    every = np.concatenate([[0, 100], *(task for _, scores in whole for task in scores)])
    thresholds = np.linspace(max(every.min(), -25) - 1, every.max() + 1, 400)
    with drawing(path, 7, max(3.4, 0.2 * len(whole) + 0.5)) as figure:
        axes, handles = figure.subplots(), {}
        for (row, scores), colour in zip(whole, colours(len(whole)), strict=True):
            share, low, high = performance_profile(scores, thresholds)
            line = "--" if row.sees_actions else "-"
            is_alone = row.sees_actions or len({id(own.level) for own in rows if not own.sees_actions}) == 1
            (handles[row.name if is_alone else f"{row.name}, {row.labels} labels"],) = axes.plot(
                thresholds, share, line, color=colour
            )
            axes.fill_between(thresholds, low, high, color=colour, alpha=0.12, linewidth=0)
        axes.set(xlabel="score τ (dashed: with actions)", ylabel="share of runs above τ", ylim=(-0.02, 1.02))
        legend(figure, handles.items(), "outside right upper")


def write_label_curves(methods: list[Method], tasks: list[str], path: Path) -> None:
    """An agent that only ran with every action is a dashed line. A method without a curve is a point."""
    columns = min(len(tasks), _PANELS_A_ROW)
    rows, names_a_row = -(-len(tasks) // columns), max(columns, 2)
    height = 2.3 * rows + 0.2 * -(-len(methods) // names_a_row) + 0.4
    with drawing(path, max(2.6 * columns, 5.2), height) as figure:
        panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
        handles: dict[str, Any] = {}
        for axes, task in zip(panels.flat, tasks, strict=False):
            handles |= _curves(axes, methods, task)
        for axes in panels.flat[len(tasks) :]:
            axes.set_axis_off()
        for axes in panels[:, 0]:
            axes.set_ylabel("score")
        low, high = panels[0, 0].get_ylim()
        panels[0, 0].set_ylim(np.clip(low, -40, -5), np.clip(high, 105, 140))
        legend(figure, handles.items(), "outside lower center", ncols=names_a_row)


def _curves(axes: Axes, methods: list[Method], task: str) -> dict[str, Any]:
    handles: dict[str, Any] = {}
    ticks: set[int] = set()
    for place, (method, colour) in enumerate(zip(methods, colours(len(methods)), strict=True)):
        points = dict(sorted(method.curve(task).items()))
        means = [scores.mean() for scores in points.values()]
        if len(points) == 1 and method.sees_actions:
            handles[method.name] = axes.axhline(means[0], color=colour, linestyle="--", linewidth=1)
        elif points:
            errors, marker = list(map(margin, points.values())), MARKERS[place % len(MARKERS)]
            handles[method.name] = axes.errorbar(
                list(points), means, errors, color=colour, marker=marker, markersize=4, elinewidth=0.6
            ).lines[0]
            ticks |= points.keys()
    axes.set_xscale("symlog", linthresh=min(filter(None, ticks), default=1), linscale=0.4)
    axes.set_xticks(sorted(ticks), [f"{tick:,}" for tick in sorted(ticks)])
    axes.set_xticks([], minor=True)
    if ticks and min(ticks) > 0:
        axes.set_xlim(0.9 * min(ticks), 1.25 * max(ticks))
    axes.set(title=_shortened(short_name(task)), xlabel="labelled actions")
    return handles
