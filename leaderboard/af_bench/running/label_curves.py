"""One agent at several label budgets."""

import csv
from collections.abc import Callable
from pathlib import Path

from af_bench.errors import BenchError
from af_bench.metrics.measure import METRICS
from af_bench.records.folders import disk_errors
from af_bench.records.results import Result
from af_bench.running.arguments import checked_count
from af_datasets.progress import say


def label_curve(run: Callable[..., Result], budgets: list[int], folder: Path | None) -> list[Result]:
    """`run` is `evaluate` with all but `labels` and `out`. Each budget is a run in a folder of its own."""
    if len({checked_count("labels", budget) for budget in budgets}) < len(budgets):
        raise BenchError(f"A curve takes different numbers of labels, not {budgets}.")
    results = [run(labels=budget, out=folder and folder / f"labels-{budget}") for budget in budgets]
    if folder and results[0]["episodes_per_seed"]:
        from af_bench.reports.plots import write_label_curve

        with disk_errors(folder):
            _write_table(results, folder / "label-curve.csv")
            write_label_curve(results, folder / "label-curve.png")
        say(f"Wrote {folder / 'label-curve.png'}, and the table beside it")
    return results


def _write_table(results: list[Result], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["labels", "track", *(key + end for key in METRICS for end in ("", "_low", "_high"))])
        for result in results:
            figures = [(result[key], *(result["intervals"][key] or (None, None))) for key in METRICS]
            table.writerow(
                [result["labels_allowed"], result["track"], *(x for three in figures for x in three)]
            )
