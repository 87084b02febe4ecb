"""Trains an entry's agent again, on seeds that its authors could not know. This does run their code."""

import secrets
from typing import Any

import numpy as np

from af_agents.common.baseline import Baseline
from af_agents.registry import class_of
from af_agents.upgrades import without_deleted
from af_bench.evaluation.guards import agent_code
from af_bench.records.results import LARGEST_SEED, Result
from af_bench.records.schema import RunRecord
from af_bench.records.tracks import widest
from af_bench.running.harness import evaluate

_STANDARD_ERRORS = 3
_SCORE_POINTS = 5


def shortfall(run: RunRecord) -> str | None:
    """Why the run is not reproduced, or None if it is."""
    first = secrets.randbelow(LARGEST_SEED // 2) + LARGEST_SEED // 4
    seeds = range(first, first + len(run.seeds))
    fresh = evaluate(
        run.agent,
        run.dataset,
        seeds=seeds,
        labels=run.labels_allowed,
        probes=run.probes_allowed,
        settings=_settings_of(run),
        adapt=bool(run.adapts),
    )
    reason = _compared(run.model_dump(), fresh)
    return reason and f"{run.dataset}: not reproduced on seeds {seeds[0]} to {seeds[-1]}: {reason}."


def _settings_of(run: RunRecord) -> dict[str, Any]:
    """A fork's result states its parent's settings too. Only its class shows which of them are gone."""
    with agent_code():
        agent_class = class_of(run.agent)
    if not issubclass(agent_class, Baseline):
        return run.settings
    return without_deleted(run.settings, dict(agent_class.defaults))


def _compared(stated: Result, fresh: Result) -> str | None:
    if (
        widest([stated["track"], fresh["track"]]) != stated["track"]
        or fresh["controller_used"] > stated["controller_used"]
    ):
        return "it used side information that the entry does not state"
    if fresh["adapts"] and not stated["adapts"]:
        return "it adapts from one episode to the next, and the entry states that it does not"
    if any(fresh[key] and not stated[key] for key in ("labels_used", "probes_used")):
        return "it used labels or probes, and the entry states none"
    if stated["score"] is None:
        return None
    scores = np.array([[seed["score"] for seed in result["seeds"]] for result in (stated, fresh)])
    count = scores.shape[1]
    error = np.sqrt(scores.var(axis=1, ddof=1).sum() / count) if count > 1 else 0
    if stated["score"] - fresh["score"] <= max(_STANDARD_ERRORS * error, _SCORE_POINTS):
        return None
    return f"it scores {fresh['score']:.1f}, and the entry states {stated['score']:.1f}"
