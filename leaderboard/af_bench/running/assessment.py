"""Measures one fitted agent, and makes its result."""

import math
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from af_agents import Auditable, Reporting
from af_bench.errors import BenchError, warn
from af_bench.evaluation.actions import as_array
from af_bench.evaluation.guards import agent_code, optional
from af_bench.evaluation.isolation import Isolation
from af_bench.evaluation.rollouts import Rollout, evaluation_seed
from af_bench.evaluation.testbed import SimulatedTestbed, Testbed
from af_bench.metrics.measure import Evaluation, measure
from af_bench.metrics.reachability import GraphAudit, audit_graph
from af_bench.records import provenance
from af_bench.records.results import FORMAT_VERSION, Result, summarise
from af_bench.records.schema import LONGEST_TEXT
from af_bench.records.traces import Trace
from af_bench.records.tracks import track_of
from af_bench.running.conditions import Conditions
from af_bench.running.recipe import Traits
from af_datasets.types import Grounding


@dataclass(frozen=True)
class Terms:
    """What a run was asked to be, for all of its seeds."""

    traits: Traits
    conditions: Conditions

    @classmethod
    def of(cls, traits: Traits, conditions: Conditions) -> "Terms":
        return cls(traits, conditions.completed_by(traits.conditions))

    def configuration(self) -> Result:
        """The part of a result that tells one way of running an agent from another."""
        traits, conditions = self.traits, self.conditions
        return {
            "agent": traits.name,
            "settings": traits.settings,
            "source_sha256": traits.source_sha256,
            "labels_allowed": conditions.labels,
            "probes_allowed": conditions.probes or 0,
            "adapt_allowed": conditions.adapt,
            "hide_rewards": conditions.hide_rewards,
            "hide_ids": conditions.hide_ids,
            "outside_data": conditions.outside_data or None,
            "online_steps": conditions.online_steps or 0,
        }

    def stated(self, testbed: Testbed) -> Result:
        """The part of a result that tells one run from another."""
        return self.configuration() | {
            "labels_in": self.conditions.labels_in or testbed.criteria.labels_in,
            "dataset": testbed.dataset_id,
            "dataset_sha256": testbed.manifest.content_sha256,
            "ground_truth_sha256": testbed.manifest.ground_truth_sha256,
            "dataset_origin": testbed.manifest.origin,
        }


@dataclass(frozen=True)
class Assessment:
    metrics: Result
    episodes: int
    trace: Trace | None
    first: Rollout | None  # for the pictures, as is the audit
    audit: GraphAudit | None
    leaked: bool  # what the agent learned in these episodes may still be there

    def result(
        self,
        testbed: Testbed,
        terms: Terms,
        fit_seconds: float,
        validation_episodes: int = 0,
        earlier_tests: int = 0,
    ) -> Result:
        looks = {"validation_episodes": validation_episodes, "earlier_tests": earlier_tests}
        seed = self.metrics | looks | {"fit_seconds": round(fit_seconds, 2)}
        return {
            "format_version": FORMAT_VERSION,
            "agent": terms.traits.name,
            "dataset": testbed.dataset_id,
            "track": track_of(seed["labels_used"], testbed.criteria.most_labels, terms.traits.uses_actions),
            **summarise([seed]),
            **{key: seed[key] for key in ("controller_used", "adapts", *looks)},
            "seeds": [seed],
            "seeds_missing": [],
            "episodes_per_seed": self.episodes,
            **terms.stated(testbed),
            "versions": provenance.versions(),
            "hardware": provenance.hardware(),
            "device": terms.conditions.device,
        }


def assess(
    testbed: Testbed, agent: Any, grounding: Grounding, seed: int, adapt: bool, episodes: int | None = None
) -> Assessment:
    started = time.perf_counter()
    if testbed.optional_env is None:
        episodes = 0
    count = testbed.criteria.evaluation_episodes if episodes is None else episodes
    env_seeds = [evaluation_seed(seed, episode) for episode in range(count)]
    with agent_code():
        isolation = Isolation(agent, grounding, adapt or not count)
        with isolation.playing(testbed, env_seeds) as (rollouts, last):
            report = optional("report", "its diagnostics", partial(_diagnostics, last)) or {}
        with isolation.leaving_no_trace(), isolation.as_fitted() as fitted:
            audit = None
            if isinstance(testbed, SimulatedTestbed) and isinstance(fitted, Auditable):
                cost = "the precision and recall of its graph"
                audit = optional(
                    "successors or action_toward", cost, partial(audit_graph, testbed, fitted, seed)
                )
            measured = measure(Evaluation(testbed, seed, rollouts, audit, report, fitted, grounding))
        isolation.check()
    metrics = {
        "seed": seed,
        **measured,
        "controller_used": grounding.controller_used,
        "adapts": bool(count) and (isolation.leaks or bool(getattr(agent, "adapts", False))),
        "diagnostics": report,
        "evaluation_seconds": round(time.perf_counter() - started, 2),
    }
    trace = Trace.of(testbed, seed, rollouts, audit) if isinstance(testbed, SimulatedTestbed) else None
    first = replace(rollouts[0], answers={}) if count else None
    return Assessment(metrics, count, trace, first, audit, isolation.leaks)


def _diagnostics(agent: Any) -> dict[str, float | None]:
    kept, report = dict[str, float | None](), agent.report() if isinstance(agent, Reporting) else {}
    if not hasattr(report, "items"):
        raise BenchError(f"It must give a dict of numbers, not a {type(report).__name__}.")
    for key, value in report.items():
        name, number = str(key), _number(value)
        if number is not None and name.isprintable() and len(name) <= LONGEST_TEXT:
            kept[name] = number if math.isfinite(number) else None
        else:
            warn(f"The agent's report must give one number under a short name, so {name[:60]!r} is left out.")
    return kept


def _number(value: Any) -> float | None:
    try:
        array = as_array(value)
    except ValueError:  # ragged
        return None
    return float(array.item()) if array.dtype.kind in "biuf" and array.size == 1 else None
