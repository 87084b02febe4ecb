"""Every metric. One function here adds it to results, their schema, the tables and the verifier."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from af_agents import Labelling
from af_bench.evaluation.guards import optional
from af_bench.evaluation.rollouts import Rollout, answers_to
from af_bench.evaluation.testbed import SimulatedTestbed, Testbed
from af_bench.metrics import latent_actions, linear_probe, reachability, violation
from af_bench.metrics.reachability import GraphAudit
from af_datasets.types import Array, Grounding
from af_envs.simulator import KnownKernels


@dataclass(frozen=True)
class Evaluation:
    """What one seed's metrics are measured on. A replay has no agent and no grounding."""

    testbed: Testbed
    seed: int
    rollouts: list[Rollout]
    audit: GraphAudit | None
    diagnostics: Mapping[str, float | None]
    agent: Any = None
    grounding: Grounding | None = None

    @property
    def simulated(self) -> SimulatedTestbed | None:
        return self.testbed if isinstance(self.testbed, SimulatedTestbed) else None

    @cached_property
    def latent_actions(self) -> Array | None:
        def ask() -> Array | None:
            answer = self.agent.latent_actions()
            return None if answer is None else latent_actions.checked_latents(answer, self.testbed.data)

        return optional("latent_actions", "its metrics", ask) if isinstance(self.agent, Labelling) else None

    @cached_property
    def recovery(self) -> dict[str, float]:
        testbed, latents = self.simulated, self.latent_actions
        if testbed and latents is not None and isinstance(testbed.simulator, KnownKernels):
            return latent_actions.recovery(testbed, testbed.simulator, latents)
        return {}

    @cached_property
    def is_novel(self) -> Array:
        """For each audited edge, whether it is no logged step."""
        if self.simulated and self.audit:
            return ~self.simulated.is_logged(self.audit.edges)
        return np.zeros(0, dtype=bool)

    def precision_among(self, which: Array) -> float | None:
        if self.simulated and self.audit:
            return reachability.precision_among(
                self.simulated, self.audit, which, self.diagnostics.get("edges")
            )
        return None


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
    lower_is_better: bool = False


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
    return None if earned is None else run.testbed.criteria.score(earned)


@metric("success_rate", share=True, replayed=True, heading="success")
def _success_rate(run: Evaluation) -> float | None:
    successes = [rollout.success for rollout in run.rollouts if rollout.success is not None]
    return float(np.mean(successes)) if successes else None


@metric("violation_proxy", share=True, replayed=True, heading="violation", on_site=True, lower_is_better=True)
def _violation_proxy(run: Evaluation) -> float | None:
    measurable = run.rollouts and run.testbed.has_positions
    return violation.violation_proxy(run.testbed, run.rollouts) if measurable else None


@metric("violation_proxy_latent", share=True)
def _violation_proxy_latent(run: Evaluation) -> float | None:
    if (landings := answers_to("encode", run.rollouts)) is None:
        return None
    return optional(
        "encode",
        "violation_proxy_latent",
        lambda: violation.latent_violation_proxy(run.testbed, run.agent, np.array(landings)),
    )


@metric("reachability_precision", share=True, replayed=True, heading="precision", on_site=True)
def _reachability_precision(run: Evaluation) -> float | None:
    return run.precision_among(np.ones_like(run.is_novel))


@metric("edges_audited", decimals=0, replayed=True)
def _edges_audited(run: Evaluation) -> float | None:
    return len(run.audit.edges) if run.audit else None


@metric("novel_edge_precision", share=True, replayed=True, heading="novel", on_site=True)
def _novel_edge_precision(run: Evaluation) -> float | None:
    return None if _reachability_precision(run) is None else run.precision_among(run.is_novel)


@metric("novel_edge_share", share=True, replayed=True)
def _novel_edge_share(run: Evaluation) -> float | None:
    return None if _reachability_precision(run) is None else float(run.is_novel.mean())


@metric("reachability_recall", share=True, heading="recall")
def _reachability_recall(run: Evaluation) -> float | None:
    return run.audit.recall if run.audit else None


@metric("chosen_edge_precision", share=True, heading="chosen")
def _chosen_edge_precision(run: Evaluation) -> float | None:
    if run.simulated is None or (aims := answers_to("chosen_successor", run.rollouts)) is None:
        return None
    judge = partial(reachability.chosen_edge_precision, run.simulated, run.rollouts, aims, run.seed)
    return optional("chosen_successor", "chosen_edge_precision", judge)


@metric("fallback_share", share=True)
def _fallback_share(run: Evaluation) -> float | None:
    if hasattr(run.agent, "fell_back"):
        fell_back = answers_to("fell_back", run.rollouts)
    else:
        fell_back = [aim is None for aim in answers_to("chosen_successor", run.rollouts) or ()]
    return float(np.mean(fell_back)) if fell_back else None


@metric("latent_action_fit", decimals=3)
def _latent_action_fit(run: Evaluation) -> float | None:
    latents = run.latent_actions
    if latents is None:
        return None
    with threadpool_limits(1, "blas"):  # or the last digits would depend on the machine's cores
        return linear_probe.held_out_fit(run.testbed, latents)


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


@metric("labels_offered", decimals=0)
def _labels_offered(run: Evaluation) -> float | None:
    return run.grounding.labels_offered if run.grounding else None


@metric("probes_used", decimals=0)
def _probes_used(run: Evaluation) -> float | None:
    return run.grounding.probes_used if run.grounding else None
