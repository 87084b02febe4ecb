"""Every metric. One function here adds it to results, their schema, the tables and the verifier."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from af_agents import Agent, Encoding, Labelling
from af_bench.evaluation.rollouts import Rollout
from af_bench.evaluation.testbed import SimulatedTestbed, Testbed
from af_bench.metrics import latent_actions, reachability, violation
from af_bench.metrics.reachability import GraphAudit
from af_datasets.types import Grounding
from af_envs.simulator import KnownKernels


@dataclass(frozen=True)
class Evaluation:
    """What one seed's metrics are measured on. A replay has no agent and no grounding."""

    testbed: Testbed
    seed: int
    rollouts: list[Rollout]
    audit: GraphAudit | None
    agent: Agent | None = None
    grounding: Grounding | None = None

    @property
    def simulated(self) -> SimulatedTestbed | None:
        return self.testbed if isinstance(self.testbed, SimulatedTestbed) else None

    @cached_property
    def recovery(self) -> dict[str, float]:
        testbed, agent = self.simulated, self.agent
        if testbed and isinstance(agent, Labelling) and isinstance(testbed.simulator, KnownKernels):
            return latent_actions.recovery(testbed, testbed.simulator, agent.latent_actions())
        return {}


# It gives None where the metric does not apply.
Measure = Callable[[Evaluation], float | None]


@dataclass(frozen=True)
class Metric:
    measure: Measure
    share: bool = False  # it lies between 0 and 1
    decimals: int = 2
    replayed: bool = False  # it needs only the trace, so the verifier measures it again
    heading: str | None = None  # with one, it is a column where agents are compared
    on_site: bool = False  # that column is on the leaderboard as well


METRICS: dict[str, Metric] = {}


def metric(key: str, **traits: Any) -> Callable[[Measure], Measure]:
    """The traits are fields of `Metric`. Records from before a metric existed read as null for it."""

    def register(measure: Measure) -> Measure:
        METRICS[key] = Metric(measure, **traits)
        return measure

    return register


def measure(run: Evaluation) -> dict[str, float | None]:
    """Every metric, or without an agent those that a replay can check."""
    wanted = {key: entry for key, entry in METRICS.items() if entry.replayed or run.agent is not None}
    spread = float(np.std([rollout.total_reward for rollout in run.rollouts])) if run.rollouts else None
    return {key: entry.measure(run) for key, entry in wanted.items()} | {"return_std": spread}


@metric("return", replayed=True, heading="return", on_site=True)
def _return(run: Evaluation) -> float | None:
    return float(np.mean([rollout.total_reward for rollout in run.rollouts])) if run.rollouts else None


@metric("score", decimals=1, replayed=True, heading="score", on_site=True)
def _score(run: Evaluation) -> float | None:
    earned = _return(run)
    return run.simulated.task.score(earned) if run.simulated and earned is not None else None


@metric("success_rate", share=True, replayed=True, heading="success")
def _success_rate(run: Evaluation) -> float | None:
    successes = [rollout.success for rollout in run.rollouts if rollout.success is not None]
    return float(np.mean(successes)) if successes else None


@metric("violation_proxy", share=True, replayed=True, heading="violation", on_site=True)
def _violation_proxy(run: Evaluation) -> float | None:
    return violation.violation_proxy(run.simulated, run.rollouts) if run.simulated else None


@metric("violation_proxy_latent", share=True)
def _violation_proxy_latent(run: Evaluation) -> float | None:
    if run.simulated and isinstance(run.agent, Encoding):
        return violation.latent_violation_proxy(run.simulated, run.agent, run.rollouts)
    return None


@metric("reachability_precision", share=True, replayed=True, heading="precision", on_site=True)
def _reachability_precision(run: Evaluation) -> float | None:
    return run.audit.precision if run.audit else None


@metric("reachability_recall", share=True, heading="recall")
def _reachability_recall(run: Evaluation) -> float | None:
    return run.audit.recall if run.audit else None


@metric("chosen_edge_precision", share=True, heading="chosen")
def _chosen_edge_precision(run: Evaluation) -> float | None:
    if run.simulated and run.audit:
        return reachability.chosen_edge_precision(run.simulated, run.rollouts, run.seed)
    return None


@metric("kernel_error", share=True, decimals=3)
def _kernel_error(run: Evaluation) -> float | None:
    return run.recovery.get("kernel_error")


@metric("policy_error", share=True, decimals=3)
def _policy_error(run: Evaluation) -> float | None:
    return run.recovery.get("policy_error")


@metric("label_accuracy", share=True, decimals=3)
def _label_accuracy(run: Evaluation) -> float | None:
    return run.recovery.get("label_accuracy")


@metric("labels_used", decimals=0)
def _labels_used(run: Evaluation) -> float | None:
    return run.grounding.labels_used if run.grounding else None


@metric("probes_used", decimals=0)
def _probes_used(run: Evaluation) -> float | None:
    return run.grounding.probes_used if run.grounding else None
