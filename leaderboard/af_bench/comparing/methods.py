"""What a comparison needs of a run, and runs pooled into methods."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from af_bench.errors import BenchError
from af_bench.records.cells import spelled_out
from af_bench.records.schema import RunRecord, Submission
from af_bench.records.tracks import RANKED_APART, TRACKS, division_of
from af_datasets.types import Array


@dataclass(frozen=True)
class Run:
    name: str
    dataset: str
    dataset_sha256: str
    seeds: list[int]
    scores: list[float]  # empty where the task has none
    labels: int  # that it was offered
    side_information: dict[str, Any]  # what decides its division
    on_curve: bool = False  # it is only a point of a submission's label curve
    configuration: dict[str, Any] = field(default_factory=dict)
    source: str = "leaderboard"  # the argument that led to it
    path: str = ""

    @classmethod
    def of(cls, record: RunRecord, name: str | None = None, on_curve: bool = False) -> "Run":
        stated = record.model_dump()
        options = {"labels": None if on_curve else record.labels_allowed, "probes": record.probes_allowed}
        return cls(
            name or record.agent,
            record.dataset,
            record.dataset_sha256,
            [seed.seed for seed in record.seeds],
            [seed.score for seed in record.seeds if seed.score is not None],
            round(max(record.labels_used, stated["labels_offered"] or 0)),
            {key: stated[key] for key in ("track", *RANKED_APART)},
            on_curve,
            {"agent": record.agent, "adapts": bool(record.adapts)} | record.settings | options,
        )


def runs_of(submission: Submission) -> list[Run]:
    return [Run.of(record, submission.method) for record in submission.results] + [
        Run.of(record, submission.method, on_curve=True) for record in submission.curve
    ]


@dataclass(frozen=True)
class Method:
    name: str
    runs: list[Run]
    family: str = ""  # its name, but for the labels. Those of one family share a curve.

    @property
    def division(self) -> str:
        return division_of([run.side_information for run in self.runs if not run.on_curve])

    @property
    def sees_actions(self) -> bool:
        return TRACKS[self.division.partition(" + ")[0]].has_all_actions

    def scores(self, dataset: str) -> Array | None:
        """None where it did not run."""
        own = [run for run in self.runs if run.dataset == dataset and not run.on_curve]
        return _by_seed(own) if own else None

    def on_all(self, datasets: list[str]) -> list[Array] | None:
        """None if one is missing."""
        found = [scores for scores in map(self.scores, datasets) if scores is not None and len(scores)]
        return found if len(found) == len(datasets) > 0 else None

    def curve(self, dataset: str) -> dict[int, Array]:
        own = _grouped((run.labels, run) for run in self.runs if run.dataset == dataset and run.scores)
        return {labels: _by_seed(runs) for labels, runs in own.items()}


def pooled(runs: list[Run]) -> list[Method]:
    """Runs of one configuration are one method, unless they disagree. Then each source is one."""
    groups: list[list[Run]] = []
    keys = ((run.name, json.dumps(run.configuration, sort_keys=True)) for run in runs)
    for alike in _grouped(zip(keys, runs, strict=True)).values():
        groups += _grouped((run.source, run) for run in alike).values() if _clash(alike) else [alike]
    for clash in filter(None, map(_clash, groups)):
        first, second = clash
        raise BenchError(
            f"{first.path} and {second.path} are both {first.name} on {first.dataset} with the same "
            "settings, and disagree on a seed or on the data. Name them as two arguments, for a row each."
        )
    names, families = (_names([group[0] for group in groups], apart) for apart in (True, False))
    return list(map(Method, names, groups, families))


def _clash(runs: list[Run]) -> tuple[Run, Run] | None:
    seen: dict[tuple[Any, ...], tuple[Run, Any]] = {}
    for run in runs:
        place = run.dataset, run.on_curve and run.labels
        for key, value in [("data", run.dataset_sha256), *zip(run.seeds, run.scores, strict=False)]:
            earlier, stated = seen.setdefault((*place, key), (run, value))
            if stated != value:
                return earlier, run
    return None


def _names(runs: list[Run], labels_apart: bool) -> list[str]:
    """Namesakes are told apart by their settings, or else by where they came from."""
    namesakes, names = _grouped((run.name, run) for run in runs if run.configuration), []
    for run in runs:
        varied = [
            f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for key, value in run.configuration.items()
            if any(other.configuration.get(key) != value for other in namesakes[run.name])
            and (key != "labels" or (labels_apart and value is not None))
        ]
        names.append(" ".join([run.name, *varied]))
    counts = Counter(name for name, _ in {(name, run.source) for name, run in zip(names, runs, strict=True)})
    return [
        spelled_out(name + f" ({run.source})" * (counts[name] > 1))
        for name, run in zip(names, runs, strict=True)
    ]


def families(methods: list[Method]) -> list[Method]:
    """Each has the runs of one agent and its settings, at every number of labels."""
    groups = _grouped((method.family or method.name, method) for method in methods)
    return [
        replace(group[0], name=name, runs=[run for method in group for run in method.runs])
        for name, group in groups.items()
    ]


def _by_seed(runs: list[Run]) -> Array:
    """A run that was named twice counts once."""
    scores = {seed: score for run in runs for seed, score in zip(run.seeds, run.scores, strict=False)}
    return np.array([scores[seed] for seed in sorted(scores)], dtype=float)


def _grouped(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, member in pairs:
        groups[key].append(member)
    return groups
