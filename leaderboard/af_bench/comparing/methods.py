"""What a comparison needs of a run, and runs pooled into methods."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from af_bench.errors import BenchError
from af_bench.records.cells import spelled_out
from af_bench.records.results import DECLARED, HIDDEN, LOOKS
from af_bench.records.schema import RunRecord, Submission
from af_bench.records.tracks import RANKED_APART, had_every_action
from af_bench.suites import task_of
from af_datasets.tasks.entries import TASKS
from af_datasets.types import Array


@dataclass(frozen=True)
class Run:
    name: str
    dataset: str
    dataset_sha256: str
    seeds: list[int]
    scores: list[float]  # empty where the task has none
    successes: list[float]  # likewise
    labels: int  # that it was offered
    labels_in: str
    side_information: dict[str, Any]  # what else a seed saw
    on_curve: bool = False  # it is only a point of a submission's label curve
    source_sha256: str | None = None
    configuration: dict[str, Any] = field(default_factory=dict)
    source: str = "leaderboard"  # the argument that led to it
    path: str = ""

    @classmethod
    def of(cls, record: RunRecord, name: str | None = None, on_curve: bool = False) -> "Run":
        stated = record.model_dump()
        seen = {key: stated[key] for key in ("track", "labels_allowed", "outside_data", *RANKED_APART)}
        options = {key: stated[key] for key in (*HIDDEN, "outside_data")} | {"probes": record.probes_allowed}
        task = TASKS.get(task_of(record.dataset))
        is_the_tasks = record.labels_in == (task.labels_in if task else "steps")
        options["labels_in"] = None if is_the_tasks else record.labels_in
        return cls(
            name or record.agent,
            record.dataset,
            record.dataset_sha256,
            [seed.seed for seed in record.seeds],
            [seed.score for seed in record.seeds if seed.score is not None],
            [seed.success_rate for seed in record.seeds if seed.success_rate is not None],
            round(max(record.labels_used, stated["labels_offered"] or 0)),
            record.labels_in,
            seen | {key: max(seed[key] for seed in stated["seeds"]) for key in LOOKS},
            on_curve,
            record.source_sha256,
            {"agent": record.agent} | record.settings | options,
        )

    @property
    def task(self) -> str:
        return task_of(self.dataset)

    @property
    def has_every_action(self) -> bool:
        return had_every_action(self.side_information)


def runs_of(submission: Submission) -> list[Run]:
    return [Run.of(record, submission.method) for record in submission.results] + [
        Run.of(record, submission.method, on_curve=True) for record in submission.curve
    ]


@dataclass(frozen=True)
class Method:
    """One agent and its settings, at any number of labels."""

    name: str
    runs: list[Run]

    @property
    def sees_actions(self) -> bool:
        return all(run.has_every_action for run in self.runs)

    def curve(self, task: str) -> dict[int, Array]:
        own = _grouped((run.labels, run) for run in self.runs if run.task == task and run.scores)
        return {labels: _by_seed(runs) for labels, runs in own.items()}


def pooled(runs: list[Run]) -> list[Method]:
    """Runs of one configuration are one method, unless they disagree. Then each source is one."""
    groups: list[list[Run]] = []
    keys = ((run.name, json.dumps(run.configuration, sort_keys=True)) for run in runs)
    for alike in _grouped(zip(keys, runs, strict=True)).values():
        for part in (own for half in _apart_by("adapts", alike) for own in _apart_by("online_steps", half)):
            groups += _grouped((run.source, run) for run in part).values() if _clash(part) else [part]
    for clash in filter(None, map(_clash, groups)):
        first, second = clash
        raise BenchError(
            f"{first.path} and {second.path} are both {first.name} on {first.dataset} with the same "
            "settings, and disagree on a seed or on the data. Name them as two arguments, for a row each."
        )
    return list(map(Method, _names([group[0] for group in groups]), groups))


def _apart_by(key: str, runs: list[Run]) -> list[list[Run]]:
    """This may differ between one method's tasks. Only a task that was run both ways makes two methods."""
    ways = {(run.dataset, run.labels, run.side_information[key]) for run in runs}
    if not runs[0].configuration or len(ways) == len({way[:2] for way in ways}):
        return [runs]
    marked = [
        replace(run, configuration=run.configuration | {key: run.side_information[key]}) for run in runs
    ]
    return list(_grouped((run.configuration[key], run) for run in marked).values())


def _clash(runs: list[Run]) -> tuple[Run, Run] | None:
    seen: dict[tuple[Any, ...], tuple[Run, Any]] = {}
    for run in runs:
        place = run.dataset, run.labels, run.has_every_action
        for key, value in [("data", run.dataset_sha256), *zip(run.seeds, run.scores, strict=False)]:
            earlier, stated = seen.setdefault((*place, key), (run, value))
            if stated != value:
                return earlier, run
    return None


def _names(runs: list[Run]) -> list[str]:
    """Namesakes are told apart by their settings, or else by where they came from."""
    namesakes, names = _grouped((run.name, run) for run in runs if run.configuration), []
    for run in runs:
        varied = [
            f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for key, value in run.configuration.items()
            if _is_worth_naming(key, value, namesakes[run.name])
        ]
        names.append(" ".join([run.name, *varied]))
    counts = Counter(name for name, _ in {(name, run.source) for name, run in zip(names, runs, strict=True)})
    return [
        spelled_out(name + f" ({run.source})" * (counts[name] > 1))
        for name, run in zip(names, runs, strict=True)
    ]


def _is_worth_naming(key: str, value: Any, namesakes: list[Run]) -> bool:
    # No column shows what was hidden, and an option that is off needs no word.
    if key in HIDDEN or (key in (*DECLARED, "labels_in") and not value):
        return bool(value)
    return any(other.configuration.get(key) != value for other in namesakes)


def _by_seed(runs: list[Run]) -> Array:
    """A run that was named twice counts once."""
    scores = {
        (run.dataset, seed): own for run in runs for seed, own in zip(run.seeds, run.scores, strict=False)
    }
    return np.array([scores[unit] for unit in sorted(scores)], dtype=float)


def _grouped(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, member in pairs:
        groups[key].append(member)
    return groups
