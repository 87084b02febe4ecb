"""One run: an agent on a dataset, over several seeds."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from af_agents import Agent, Auditable, Reporting, make_agent
from af_agents.common.baseline import Baseline
from af_agents.training.context import TrainingOptions
from af_bench.errors import BenchError
from af_bench.evaluation.rollouts import Purpose, Rollout, evaluation_seed, play, reseed
from af_bench.evaluation.testbed import SimulatedTestbed, Testbed, open_testbed
from af_bench.metrics.measure import Evaluation, measure
from af_bench.metrics.reachability import GraphAudit, audit_graph
from af_bench.records import provenance, traces
from af_bench.records.folders import writable
from af_bench.records.results import FORMAT_VERSION, LARGEST_SEED, Result, summarise, write_result
from af_bench.records.tracks import track_of
from af_bench.running.grounding import grounding_for
from af_bench.running.workspace import device_for, workspace
from af_datasets.progress import progress, say


@dataclass(frozen=True)
class _SeedRun:
    metrics: Result
    rollouts: list[Rollout]
    audit: GraphAudit | None


def evaluate(
    agent: str | type[Agent],
    dataset: str,
    *,
    seeds: Iterable[int] = (0, 1, 2),
    labels: int | None = None,
    probes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    out: str | Path | None = None,
    pictures: bool = True,
) -> Result:
    """Fit a new agent for each seed and measure it. Gives the document that `afbench run` writes.

    `agent` is a built-in name, `package.module:Class` or a class. `labels` defaults to the task's
    budget, or to all for an agent that uses actions, and `probes` to the agent's `probes_wanted`.
    With `out`, the document, its traces, the training curves and the pictures go there.
    """
    seeds, settings = list(seeds), dict(settings or {})
    name, build = _builder(agent, settings)
    specimen = build()
    probes = getattr(specimen, "probes_wanted", 0) if probes is None else probes
    _check_counts(seeds, labels, probes)
    device, configuration = device_for(name, device), configuration_of(specimen, settings)
    with open_testbed(dataset) as testbed:
        folder = None if out is None else writable(Path(out))
        with workspace(testbed, name, [configuration, labels, probes], device, folder) as work:
            runs = {
                seed: _run_seed(testbed, name, build(), seed, labels, probes, work.options(seed))
                for seed in map(int, seeds)
            }
        per_seed, first = [run.metrics for run in runs.values()], runs[seeds[0]]
        labels_used = max(metrics["labels_used"] for metrics in per_seed)
        result = {
            "format_version": FORMAT_VERSION,
            "agent": name,
            "dataset": testbed.dataset_id,
            "track": track_of(labels_used, testbed.label_budget, _uses_actions(specimen)),
            **summarise(per_seed),
            "controller_used": any(metrics["controller_used"] for metrics in per_seed),
            "seeds": per_seed,
            "episodes_per_seed": len(first.rollouts),
            "labels_allowed": None if labels is None else int(labels),
            "probes_allowed": int(probes),
            "settings": configuration,
            "dataset_sha256": testbed.manifest.content_sha256,
            "ground_truth_sha256": testbed.manifest.ground_truth_sha256,
            "dataset_origin": testbed.manifest.origin,
            "versions": provenance.versions(),
            "hardware": provenance.hardware(),
            "device": device,
        }
        if folder:
            traces.write_traces(_traces(testbed, runs), folder / traces.FOLDER)
            write_result(result, folder / "result.json")
        if folder and pictures:
            from af_bench.reports.plots import write_pictures

            write_pictures(testbed, name, first.rollouts, first.audit, folder)
    return result


def configuration_of(agent: Agent, settings: dict[str, Any]) -> dict[str, Any]:
    """A baseline's defaults are recorded as well."""
    return agent.settings.model_dump() if isinstance(agent, Baseline) else settings


def _run_seed(
    testbed: Testbed,
    name: str,
    agent: Agent,
    seed: int,
    labels: int | None,
    probes: int,
    options: TrainingOptions,
) -> _SeedRun:
    grounding = grounding_for(testbed, labels, probes, seed, _uses_actions(agent))
    episodes = testbed.evaluation_episodes if testbed.optional_env else 0
    if episodes:
        reseed(testbed, seed, Purpose.PROBES)
    say(f"Fitting {name} on {testbed.dataset_id}, seed {seed}")
    started = time.perf_counter()
    with options.applied():
        agent.fit(testbed.data, grounding, seed)
    fitted = time.perf_counter()
    rollouts = []
    with progress("Evaluating", episodes) as advance:
        for episode in range(episodes):
            rollouts.append(play(testbed, agent, evaluation_seed(seed, episode)))
            advance(1)
        audit = None
        if isinstance(testbed, SimulatedTestbed) and isinstance(agent, Auditable):
            audit = audit_graph(testbed, agent, seed)
        measured = measure(Evaluation(testbed, seed, rollouts, audit, agent, grounding))
    report = agent.report() if isinstance(agent, Reporting) else {}
    metrics = {
        "seed": seed,
        **measured,
        "controller_used": grounding.controller_used,
        "diagnostics": {key: float(value) if math.isfinite(value) else None for key, value in report.items()},
        "fit_seconds": round(fitted - started + sum(options.seconds_saved), 2),
        "evaluation_seconds": round(time.perf_counter() - fitted, 2),
    }
    return _SeedRun(metrics, rollouts, audit)


def _traces(testbed: Testbed, runs: dict[int, _SeedRun]) -> dict[int, traces.Trace]:
    if not isinstance(testbed, SimulatedTestbed):
        return {}
    return {seed: traces.Trace.of(testbed, seed, run.rollouts, run.audit) for seed, run in runs.items()}


def _uses_actions(agent: Agent) -> bool:
    return bool(getattr(agent, "uses_actions", False))


def _builder(agent: str | type[Agent], settings: dict[str, Any]) -> tuple[str, Callable[[], Agent]]:
    if isinstance(agent, str):
        return agent, partial(make_agent, agent, **settings)
    if not (isinstance(agent, type) and issubclass(agent, Agent)):
        raise BenchError(
            f"{agent!r} is not an agent's name or a class with fit and act. "
            "Every seed needs a new agent, so pass the class and not an instance."
        )
    return f"{agent.__module__}:{agent.__qualname__}", partial(agent, **settings)


def _check_counts(seeds: list[int], labels: int | None, probes: int) -> None:
    valid = all(isinstance(seed, int | np.integer) and 0 <= seed <= LARGEST_SEED for seed in seeds)
    if not seeds or not valid or len(set(seeds)) < len(seeds):
        raise BenchError(f"Seeds must be different integers from 0 to {LARGEST_SEED}, not {seeds}.")
    for name, count in (("labels", labels or 0), ("probes", probes)):
        if not isinstance(count, int | np.integer) or count < 0:
            raise BenchError(f"The number of {name} must be an integer, 0 or more, not {count!r}.")
