"""Each task's return against the violation proxy, and against the labels."""

from pathlib import Path
from typing import Any

from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from af_bench.comparing.figures import INK, MARKERS, colours, drawing, legend
from af_bench.records.results import Result
from af_bench.site.standings import Standing

AXES = {"violation_proxy": "violation proxy", "labels_used": "labels"}
_HOLLOW: dict[str, Any] = {"mfc": "none", "mew": 1.6, "ms": 8, "elinewidth": 0.9}  # so that ties show


def draw(dataset: str, key: str, standings: list[Standing], path: Path) -> None:
    """An entry's place in `standings` gives its colour, the same on every task. A shape is a track."""
    shapes = dict(zip(sorted({standing.division for standing in standings}), MARKERS * 2, strict=False))
    shown = [
        (standing, colour)
        for standing, colour in zip(standings, colours(len(standings)), strict=True)
        if dataset in standing.runs and standing.replayed
    ]
    with drawing(path, 5.8, max(3.2, 0.17 * (len(shown) + len(shapes)) + 0.4)) as figure:
        axes = figure.subplots()
        handles: dict[str, Any] = {}
        for standing, colour in sorted(shown, key=lambda pair: pair[0].division):
            result, shape = standing.runs[dataset].model_dump(), shapes[standing.division]
            handles.setdefault(f"{standing.division}:", Line2D([], [], marker=shape, color=INK, linestyle=""))
            handles[f"  {standing.name}"] = axes.errorbar(
                *(result[key], result["return"], _reach(result, "return"), _reach(result, key)),
                fmt=shape,
                color=colour,
                **_HOLLOW,
            ).lines[0]
        axes.set(xlabel=AXES[key], ylabel="return, with its 95% interval")
        axes.margins(0.08)
        if key == "labels_used":
            axes.set_xscale("symlog", linthresh=10)
            axes.set_xlim(-2, 3 * max(axes.get_xlim()[1], 10))
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        else:
            right = max(axes.get_xlim()[1], 0.1)
            axes.set_xlim(-0.05 * right, right)
        legend(figure, handles.items(), "outside right upper", fontsize=8, labelspacing=0.45)


def _reach(result: Result, key: str) -> list[list[float]] | None:
    ends = result["intervals"].get(key)
    return ends and [[abs(end - result[key])] for end in ends]
