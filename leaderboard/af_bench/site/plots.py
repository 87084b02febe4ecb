"""Each task's return against the violation proxy, and against the labels."""

import warnings
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from af_bench.site.standings import Standing

AXES = {"violation_proxy": "violation proxy", "labels_used": "labels"}
_MARKERS = "osD^vP*X<>ph"
_LONGEST_NAME = 22


def draw(dataset: str, key: str, standings: list[Standing], path: Path) -> None:
    """An entry's place in `standings` gives its colour and marker, which are then the same on every task."""
    figure = Figure(figsize=(5.2, 3.1))
    axes = figure.add_axes((0.14, 0.16, 0.53, 0.8))
    names = []
    for number, standing in enumerate(standings):
        if dataset in standing.runs and standing.replayed:
            result, name = standing.runs[dataset].model_dump(), standing.submission.method
            marker = _MARKERS[number % len(_MARKERS)]
            axes.plot(
                result[key], result["return"], marker, color=f"C{number % 10}", mfc="none", mew=1.6, ms=8
            )
            names.append(name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…")
    axes.set(xlabel=AXES[key], ylabel="return")
    axes.margins(0.08)
    axes.spines[["top", "right"]].set_visible(False)
    if key == "labels_used":
        axes.set_xscale("symlog", linthresh=10)
        axes.set_xlim(-2, 3 * max(axes.get_xlim()[1], 10))
    else:
        right = max(axes.get_xlim()[1], 0.1)
        axes.set_xlim(-0.05 * right, right)
    legend = figure.legend(
        axes.lines, names, loc="upper left", bbox_to_anchor=(0.67, 0.98), frameon=False, fontsize=8
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    # The browser sets the text, so a letter that our font lacks does no harm.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(path, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
