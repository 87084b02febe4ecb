"""Every metric that applies to one fitted agent."""

import numpy as np

from af_agents import Agent, Auditable, Encoding, Labelling
from af_bench.arena import Arena, Venue
from af_bench.audit import GraphAudit, audit_graph, chosen_edge_precision
from af_bench.recovery import recovery
from af_bench.results import Result
from af_bench.rollouts import Rollout
from af_bench.violation import latent_violation_proxy, violation_proxy
from af_envs.simulator import KnownKernels


def measure_episodes(venue: Venue, rollouts: list[Rollout]) -> Result:
    """The metrics that need no agent, and that a replay can therefore check."""
    returns = [rollout.total_reward for rollout in rollouts]
    successes = [rollout.success for rollout in rollouts if rollout.success is not None]
    measured: Result = {
        "return": float(np.mean(returns)) if returns else None,
        "return_std": float(np.std(returns)) if returns else None,
        "success_rate": float(np.mean(successes)) if successes else None,
    }
    if isinstance(venue, Arena):
        measured["score"] = venue.task.score(measured["return"])
        measured["violation_proxy"] = violation_proxy(venue, rollouts)
    return measured


def measure(
    venue: Venue, agent: Agent, rollouts: list[Rollout], seed: int
) -> tuple[Result, GraphAudit | None]:
    measured = measure_episodes(venue, rollouts)
    if not isinstance(venue, Arena):
        return measured, None
    if isinstance(agent, Encoding):
        measured["violation_proxy_latent"] = latent_violation_proxy(venue, agent, rollouts)
    if isinstance(agent, Labelling) and isinstance(venue.simulator, KnownKernels):
        measured |= recovery(venue, venue.simulator, agent.latent_actions())
    if not isinstance(agent, Auditable):
        return measured, None
    audit = audit_graph(venue, agent, seed)
    measured["reachability_precision"] = audit.precision
    measured["reachability_recall"] = audit.recall
    measured["chosen_edge_precision"] = chosen_edge_precision(venue, rollouts, seed)
    return measured, audit
