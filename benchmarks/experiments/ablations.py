"""The ablations of docs/ablations.md. Each gives a table there, and a figure under docs/images.

python -m benchmarks.experiments.ablations [NAME ...]
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from af_bench.records.results import Result
from af_bench.reports.tables import Sheet, with_margin
from af_bench.suites import SUITES, short_name
from benchmarks.cached_runs import run
from benchmarks.command_line import run_parts
from benchmarks.manual import publish
from benchmarks.paths import IMAGES

PAGE = "docs/ablations.md"
SEEDS = range(3)
DATASETS = {short_name(dataset): dataset for tasks in SUITES.values() for dataset in tasks}
MAZES = ["point-maze", "point-maze-thin"]
NAMES = {
    "score": "score",
    "violation_proxy": "violation",
    "reachability_precision": "precision",
    "reachability_recall": "recall",
}


class Ablation(NamedTuple):
    varied: str
    tasks: list[str]
    variants: dict[str, str]  # each one's name, and the run that it stands for
    metrics: tuple[str, ...] = tuple(NAMES)


def across(setting: str, values: Sequence[float | str], default: float | str | None = None) -> dict[str, str]:
    return {str(value): "afscq" if value == default else f"afscq {setting}={value}" for value in values}


ABLATIONS = {
    "threshold": Ablation(
        "threshold, in steps",
        ["grid-stitch", *MAZES],
        {"conformal": "afscq"} | across("threshold", [0.05, 0.2, 0.5, 1]),
    ),
    "delta": Ablation("δ", MAZES, across("delta", [0.01, 0.1, 0.3, 0.6, 0.9], default=0.6)),
    "k": Ablation("k", MAZES, across("k", [4, 16, 96, 256], default=96)),
    "representation": Ablation(
        "encoder",
        ["point-maze-pixels-distracted"],
        across("encoder", ["inverse", "contrastive", "forward", "autoencoder", "bisimulation"], "inverse"),
    ),
    "clips": Ablation(
        "what the encoder reads",
        ["momentum-maze-pixels"],
        {
            "1 frame": "afscq frames=1",
            "3 frames": "afscq frames=3",
            "4 frames, by GRU": "afscq encoder=recurrent",
        },
        ("score", "violation_proxy", "reachability_precision"),
    ),
    "labels": Ablation(
        "labels",
        MAZES,
        {"none: controller": "afscq actuator=controller labels=0"}
        | across("labels", [3, 10, 50, 500], default=500)
        | {"all": "afscq labels=20000"},
    ),
}


def draw(name: str, ablation: Ablation, results: dict[str, list[Result]]) -> None:
    metrics, width = ablation.metrics, 0.8 / len(ablation.tasks)
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    for key, axes in zip(metrics, figure.subplots(1, len(metrics)), strict=True):
        for number, task in enumerate(ablation.tasks):
            places = np.arange(len(ablation.variants)) - 0.4 + (number + 0.5) * width
            seeds = np.array(
                [[seed[key] for seed in result["seeds"]] for result in results[task]], dtype=float
            )
            means = np.array([result[key] for result in results[task]], dtype=float)
            axes.bar(places, means, width, label=task, alpha=0.75)
            axes.plot(places, seeds, "k.", markersize=3)
        axes.set_xticks(range(len(ablation.variants)), ablation.variants, rotation=25, ha="right")
        axes.set(title=NAMES[key], xlabel=ablation.varied, xlim=(-0.6, len(ablation.variants) - 0.4))
        if key != "score":
            axes.set_ylim(0, 1.03)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(IMAGES / f"ablation-{name}.png", dpi=90)


def ablate(name: str) -> None:
    ablation = ABLATIONS[name]
    results = {
        task: [run(label, DATASETS[task], SEEDS) for label in ablation.variants.values()]
        for task in ablation.tasks
    }
    rows = [
        [task, variant, *(with_margin(result, key) for key in ablation.metrics), median_degree(result)]
        for task in ablation.tasks
        for variant, result in zip(ablation.variants, results[task], strict=True)
    ]
    header = ["task", ablation.varied, *(NAMES[key] for key in ablation.metrics), "median degree"]
    draw(name, ablation, results)
    picture = f"![{name}: the table below as bars, with a dot for each seed](images/ablation-{name}.png)"
    publish(PAGE, name, f"{picture}\n\n{Sheet('', header, rows).markdown()}")


def median_degree(result: Result) -> str:
    degrees = [seed["diagnostics"].get("degree_median") for seed in result["seeds"]]
    return "n/a" if None in degrees else f"{np.mean(degrees):.0f}"


def main() -> None:
    run_parts(__doc__, {name: partial(ablate, name) for name in ABLATIONS})


if __name__ == "__main__":
    main()
