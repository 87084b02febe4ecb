"""One run: an agent on a dataset, over several seeds."""

import math
import platform
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np

from af_agents import Agent, Reporting, make_agent
from af_agents.baseline import Baseline
from af_bench.arena import Venue, open_venue
from af_bench.audit import GraphAudit
from af_bench.errors import BenchError
from af_bench.folders import writable
from af_bench.measuring import measure
from af_bench.results import FORMAT_VERSION, METRICS, Result, summarise, write_result
from af_bench.rollouts import Rollout, evaluation_seed, play
from af_bench.side_information import grounding_for
from af_datasets.progress import progress

_LARGEST_SEED = 2**32 - 1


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
    probes: int = 0,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
) -> Result:
    """Fit a new agent for each seed and measure it. Gives the document that `afbench run` writes.

    `agent` is a built-in name, `package.module:Class` or a class. `labels` defaults to the task's
    budget, or to all for an agent that uses actions. With `out`, the document and pictures go there.
    """
    seeds, settings = list(seeds), dict(settings or {})
    _check_counts(seeds, labels, probes)
    name, build = _builder(agent, settings)
    specimen = build()
    with open_venue(dataset) as venue:
        folder = None if out is None else writable(Path(out))
        runs = [_run_seed(venue, name, build(), int(seed), labels, probes) for seed in seeds]
        per_seed = [run.metrics for run in runs]
        # An agent that uses actions may have been shown labels that the task withholds from others.
        allowance = 0 if _uses_actions(specimen) else venue.label_budget
        within_budget = all(metrics["labels_used"] <= allowance for metrics in per_seed)
        result = {
            "format_version": FORMAT_VERSION,
            "agent": name,
            "dataset": venue.dataset_id,
            "track": "action-free" if within_budget else "with-actions",
            **summarise(per_seed),
            "controller_used": any(metrics["controller_used"] for metrics in per_seed),
            "seeds": per_seed,
            "episodes_per_seed": len(runs[0].rollouts),
            "settings": specimen.settings.model_dump() if isinstance(specimen, Baseline) else settings,
            "dataset_sha256": venue.manifest.content_sha256,
            "dataset_origin": venue.manifest.origin,
            "versions": _versions(),
        }
        if folder:
            from af_bench.pictures import write_pictures

            write_result(result, folder / "result.json")
            write_pictures(venue, name, runs[0].rollouts, runs[0].audit, folder)
    return result


def _run_seed(venue: Venue, name: str, agent: Agent, seed: int, labels: int | None, probes: int) -> _SeedRun:
    grounding = grounding_for(venue, labels, probes, seed, _uses_actions(agent))
    episodes = venue.evaluation_episodes if venue.optional_env else 0
    if episodes:
        # Probes draw on the simulator's noise, which must not depend on the seeds that ran before.
        venue.env.reset(seed=evaluation_seed(seed, episodes))
    with progress(f"Running {name} on {venue.dataset_id}, seed {seed}", episodes) as advance:
        started = time.perf_counter()
        agent.fit(venue.data, grounding, seed)
        fit_seconds = time.perf_counter() - started
        rollouts = []
        for episode in range(episodes):
            rollouts.append(play(venue, agent, evaluation_seed(seed, episode)))
            advance(1)
        measured, audit = measure(venue, agent, rollouts, np.random.default_rng(seed))
    report = agent.report() if isinstance(agent, Reporting) else {}
    metrics = {
        "seed": seed,
        **dict.fromkeys(METRICS),
        **measured,
        "labels_used": grounding.labels_used,
        "probes_used": grounding.probes_used,
        "controller_used": grounding.controller_used,
        "diagnostics": {key: float(value) if math.isfinite(value) else None for key, value in report.items()},
        "fit_seconds": round(fit_seconds, 2),
    }
    return _SeedRun(metrics, rollouts, audit)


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
    valid = all(isinstance(seed, int | np.integer) and 0 <= seed <= _LARGEST_SEED for seed in seeds)
    if not seeds or not valid or len(set(seeds)) < len(seeds):
        raise BenchError(f"Seeds must be different integers from 0 to {_LARGEST_SEED}, not {seeds}.")
    for name, count in (("labels", labels or 0), ("probes", probes)):
        if not isinstance(count, int | np.integer) or count < 0:
            raise BenchError(f"The number of {name} must be an integer, 0 or more, not {count!r}.")


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in ("af-envs", "gymnasium", "mujoco", "numpy", "torch", "faiss-cpu"):
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found
