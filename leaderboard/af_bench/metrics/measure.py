"""Every metric that applies to one fitted agent."""

import numpy as np

from af_agents import Agent, Auditable, Encoding, Labelling
from af_bench.evaluation.rollouts import Rollout
from af_bench.evaluation.testbed import SimulatedTestbed, Testbed
from af_bench.metrics.latent_actions import recovery
from af_bench.metrics.reachability import GraphAudit, audit_graph, chosen_edge_precision
from af_bench.metrics.violation import latent_violation_proxy, violation_proxy
from af_bench.records.results import Result
from af_envs.simulator import KnownKernels


def measure_episodes(testbed: Testbed, rollouts: list[Rollout]) -> Result:
    """The metrics that need no agent, and that a replay can therefore check."""
    returns = [rollout.total_reward for rollout in rollouts]
    successes = [rollout.success for rollout in rollouts if rollout.success is not None]
    measured: Result = {
        "return": float(np.mean(returns)) if returns else None,
        "return_std": float(np.std(returns)) if returns else None,
        "success_rate": float(np.mean(successes)) if successes else None,
    }
    if isinstance(testbed, SimulatedTestbed):
        measured["score"] = testbed.task.score(measured["return"])
        measured["violation_proxy"] = violation_proxy(testbed, rollouts)
    return measured


def measure(
    testbed: Testbed, agent: Agent, rollouts: list[Rollout], seed: int
) -> tuple[Result, GraphAudit | None]:
    measured = measure_episodes(testbed, rollouts)
    if not isinstance(testbed, SimulatedTestbed):
        return measured, None
    if isinstance(agent, Encoding):
        measured["violation_proxy_latent"] = latent_violation_proxy(testbed, agent, rollouts)
    if isinstance(agent, Labelling) and isinstance(testbed.simulator, KnownKernels):
        measured |= recovery(testbed, testbed.simulator, agent.latent_actions())
    if not isinstance(agent, Auditable):
        return measured, None
    audit = audit_graph(testbed, agent, seed)
    measured["reachability_precision"] = audit.precision
    measured["reachability_recall"] = audit.recall
    measured["chosen_edge_precision"] = chosen_edge_precision(testbed, rollouts, seed)
    return measured, audit
