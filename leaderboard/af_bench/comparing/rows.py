"""A table's rows: each method at each label budget, so that like is set against like."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from af_bench.comparing.methods import Method, Run
from af_bench.records.tracks import division_of
from af_bench.suites import budgets_of
from af_datasets.types import Array

# The budgets that a row averages over on one task, and what they are drawn in. None is every action.
Labels = tuple[tuple[int, ...], str] | None
Unit = tuple[str, int]  # a dataset and a seed. Methods that share one had the same labels and episodes.


@dataclass(eq=False)
class Level:
    """One amount of labels for each task. Tasks differ in their own budgets, so it need not be one number."""

    name: object  # what makes runs on different tasks belong together, such as being at the task's own budget
    labels: dict[str, Labels] = field(default_factory=dict)
    asked_by: set[str] = field(default_factory=set)  # the methods that ran there for more than a curve

    @property
    def has_every_action(self) -> bool:
        return not any(self.labels.values())

    def agrees_with(self, other: "Level") -> bool:
        shared = self.labels.keys() & other.labels.keys()
        return bool(shared) and all(self.labels[task] == other.labels[task] for task in shared)

    def holds(self, run: Run) -> bool:
        if run.task not in self.labels:
            return False
        if (labels := self.labels[run.task]) is None:
            return run.has_every_action
        return not run.has_every_action and run.labels in labels[0] and run.labels_in == labels[1]


@dataclass(frozen=True, eq=False)
class Row:
    name: str
    level: Level
    runs: list[Run]

    @property
    def division(self) -> str:
        return division_of([run.side_information for run in self.runs])

    @property
    def sees_actions(self) -> bool:
        return self.level.has_every_action

    @property
    def labels(self) -> str:
        """Such as 64, or 64 to 400 where tasks differ, or 16, 64, 256 for a mean over budgets."""
        if not (own := {labels for run in self.runs if (labels := self.level.labels[run.task])}):
            return "all"
        counts = sorted({count for budgets, _ in own for count in budgets})
        text = (
            ", ".join(f"{count:,}" for count in counts)
            if len({budgets for budgets, _ in own}) == 1
            else span(counts)
        )
        text = f"mean of {text}" if any(len(budgets) > 1 for budgets, _ in own) else text
        return text + " in episodes" * all(kind == "episodes" for _, kind in own)

    def most(self, key: str) -> Any:
        """Of what one seed saw."""
        return max(run.side_information[key] for run in self.runs)

    @property
    def outside_data(self) -> str:
        return "; ".join(
            dict.fromkeys(filter(None, (run.side_information["outside_data"] for run in self.runs)))
        )

    def units(self, task: str, figure: str = "scores") -> dict[Unit, float]:
        """Each is averaged over the level's budgets, and left out if it lacks one."""
        found = defaultdict[Unit, dict[int, float]](dict)
        for run in (run for run in self.runs if run.task == task):
            for seed, value in zip(run.seeds, getattr(run, figure), strict=False):
                found[run.dataset, seed][run.labels] = value
        wanted = len(labels[0]) if (labels := self.level.labels.get(task)) else 1
        return {
            unit: float(np.mean([*own.values()])) for unit, own in sorted(found.items()) if len(own) >= wanted
        }

    def scores(self, task: str) -> Array | None:
        """None where it did not run, and empty where the task has no score."""
        if not (runs := [run for run in self.runs if run.task == task]):
            return None
        scores = np.array(list(self.units(task).values()))
        return scores if len(scores) or not runs[0].scores else None

    def on_all(self, tasks: list[str]) -> list[Array] | None:
        """None if one is missing."""
        found = [scores for scores in map(self.scores, tasks) if scores is not None and len(scores)]
        return found if len(found) == len(tasks) > 0 else None


def rows_of(methods: list[Method]) -> list[Row]:
    """A submission's curve gives a row only at a budget that another method ran at."""
    levels, rows = _levels(methods), []
    for method in methods:
        for level in levels:
            runs = [run for run in method.runs if level.holds(run)]
            row = Row(method.name, level, runs)
            if method.name in level.asked_by or all(row.scores(task) is not None for task in level.labels):
                rows.append(row)
    return rows if len(rows) == len(methods) else sorted(rows, key=lambda row: levels.index(row.level))


def span(counts: list[int]) -> str:
    return " to ".join(f"{count:,}" for count in dict.fromkeys([min(counts), max(counts)]))


def _levels(methods: list[Method]) -> list[Level]:
    named = list[Level]()
    for method in methods:
        for run in (run for run in method.runs if not run.on_curve):
            for name, labels in _places(run, method):
                fitting = (
                    own for own in named if own.name == name and own.labels.get(run.task, labels) == labels
                )
                if (level := next(fitting, None)) is None:
                    named.append(level := Level(name))
                level.labels[run.task] = labels
                level.asked_by.add(method.name)
    # Asking for 64 labels gives the same runs as a task's own budget of 64.
    levels = list[Level]()
    for level in named:
        if same := next(filter(level.agrees_with, levels), None):
            same.labels |= level.labels
            same.asked_by |= level.asked_by
        else:
            levels.append(level)
    return sorted(levels, key=lambda level: (level.has_every_action, level.name != "mean"))


def _places(run: Run, method: Method) -> list[tuple[object, Labels]]:
    if run.has_every_action:
        return [("every action", None)]
    budgets, alone = budgets_of(run.task), ((run.labels,), run.labels_in)
    if run.labels not in budgets:
        return [(("asked", run.side_information["labels_allowed"]), alone)]
    has_all = set(budgets) <= {own.labels for own in method.runs if own.task == run.task}
    mean: list[tuple[object, Labels]] = [("mean", (budgets, run.labels_in))]
    return [*mean * has_all, (("budget", budgets.index(run.labels)), alone)]
