"""Trains an entry's agent again, on seeds that its authors could not know. This does run their code."""

import secrets
from collections import defaultdict
from itertools import starmap
from typing import Any

import numpy as np

from af_agents.common.baseline import Baseline
from af_agents.registry import class_of
from af_agents.upgrades import without_deleted
from af_bench.evaluation.guards import agent_code
from af_bench.records.results import DECLARED, LARGEST_SEED, Result
from af_bench.records.schema import RunRecord
from af_bench.records.tracks import widest
from af_bench.running.harness import evaluate
from af_bench.suites import budgets_of, task_of

_STANDARD_ERRORS = 3
_SCORE_POINTS = 5


def shortfalls(runs: list[RunRecord]) -> list[str]:
    """Why they are not reproduced. A task's instances and budgets have one seed each, and count as one."""
    groups = defaultdict(list)
    for run in runs:
        task = task_of(run.dataset)
        groups[task, None if budgets_of(task) else run.labels_allowed].append(run)
    found = []
    for (task, _), group in groups.items():
        first = secrets.randbelow(LARGEST_SEED // 2) + LARGEST_SEED // 4
        seeds = range(first, first + len(group[0].seeds))
        pairs = [(run.model_dump(), _rerun(run, seeds)) for run in group]
        if reason := next(filter(None, starmap(_undeclared, pairs)), None) or _lower_score(pairs):
            found.append(f"{task}: not reproduced on seeds {seeds[0]} to {seeds[-1]}: {reason}.")
    return found


def _rerun(run: RunRecord, seeds: range) -> Result:
    return evaluate(
        run.agent,
        run.dataset,
        seeds=seeds,
        labels=run.labels_allowed,
        labels_in=run.labels_in,
        probes=run.probes_allowed,
        settings=_settings_of(run),
        hide_rewards=run.hide_rewards,
        hide_ids=run.hide_ids,
        adapt=bool(run.adapts),
    )


def _settings_of(run: RunRecord) -> dict[str, Any]:
    """A fork's result states its parent's settings too. Only its class shows which of them are gone."""
    with agent_code():
        agent_class = class_of(run.agent)
    if not issubclass(agent_class, Baseline):
        return run.settings
    return without_deleted(run.settings, dict(agent_class.defaults))


def _undeclared(stated: Result, fresh: Result) -> str | None:
    if (
        widest([stated["track"], fresh["track"]]) != stated["track"]
        or fresh["controller_used"] > stated["controller_used"]
    ):
        return "it used side information that the entry does not state"
    if fresh["adapts"] and not stated["adapts"]:
        return "it adapts from one episode to the next, and the entry states that it does not"
    if any(fresh[key] and not stated[key] for key in ("labels_used", "probes_used")):
        return "it used labels or probes, and the entry states none"
    if any(fresh[key] and not stated[key] for key in DECLARED):
        return "its class declares outside data or online steps, and the entry states none"
    return None


def _lower_score(pairs: list[tuple[Result, Result]]) -> str | None:
    if pairs[0][0]["score"] is None:
        return None
    stated, fresh = (
        np.array([seed["score"] for result in side for seed in result["seeds"]])
        for side in zip(*pairs, strict=True)
    )
    # Several results pair up by instance and budget. The seeds of a single one have nothing in common.
    samples = [stated - fresh] if len(pairs) > 1 else [stated, fresh]
    error = np.sqrt(np.var(samples, axis=1, ddof=1).sum() / len(stated)) if len(stated) > 1 else 0
    if stated.mean() - fresh.mean() <= max(_STANDARD_ERRORS * error, _SCORE_POINTS):
        return None
    return f"it scores {fresh.mean():.1f}, and the entry states {stated.mean():.1f}"
