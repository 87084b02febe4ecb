"""One agent at several label budgets."""

import csv
from dataclasses import replace
from pathlib import Path

from af_bench.errors import BenchError
from af_bench.metrics.measure import METRICS
from af_bench.records.folders import disk_errors
from af_bench.records.results import Result
from af_bench.records.tracks import division_of
from af_bench.running.conditions import checked_count
from af_bench.running.runner import Plan
from af_datasets.progress import say


def curve_plans(plan: Plan, budgets: list[int]) -> list[Plan]:
    """Each budget is a run in a folder of its own."""
    if len({checked_count("labels", budget) for budget in budgets}) < len(budgets):
        raise BenchError(f"A curve takes different numbers of labels, not {budgets}.")
    return [replace(plan, labels=own, out=plan.out and plan.out / f"labels-{own}") for own in budgets]


def write_curve(results: list[Result], folder: Path | None) -> None:
    if folder and results[0]["episodes_per_seed"]:
        from af_bench.reports.plots import write_label_curve

        with disk_errors(folder):
            _write_table(results, folder / "label-curve.csv")
            write_label_curve(results, folder / "label-curve.png")
        say(f"Wrote {folder / 'label-curve.png'}, and the table beside it")


def _write_table(results: list[Result], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["labels", "track", *(key + end for key in METRICS for end in ("", "_low", "_high"))])
        for result in results:
            figures = [(result[key], *(result["intervals"][key] or (None, None))) for key in METRICS]
            table.writerow(
                [result["labels_allowed"], division_of([result]), *(x for three in figures for x in three)]
            )
