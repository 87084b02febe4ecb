"""How often a policy leaves the dataset's states."""

import numpy as np

from af_agents.interface import Encoding
from af_bench.evaluation.rollouts import Rollout
from af_bench.evaluation.testbed import SimulatedTestbed
from af_bench.metrics.distances import share_farther
from af_datasets.types import Array


def violation_proxy(testbed: SimulatedTestbed, rollouts: list[Rollout]) -> float:
    landings = testbed.simulator.positions(np.concatenate([rollout.states[1:] for rollout in rollouts]))
    return share_farther(testbed.positions, landings, testbed.task.violation_radius)


def latent_violation_proxy(testbed: SimulatedTestbed, agent: Encoding, rollouts: list[Rollout]) -> float:
    """The radius is as many mean steps as the task's own, so rescaling an encoder changes nothing."""
    rows = testbed.data.rows
    latents = np.asarray(agent.encode(testbed.data.observations)).reshape(len(testbed.positions), -1)
    radius = testbed.task.violation_radius * _mean_step(latents, rows) / _mean_step(testbed.positions, rows)
    landings = np.concatenate([rollout.latents for rollout in rollouts]).reshape(-1, latents.shape[1])
    return share_farther(latents, landings, radius)


def _mean_step(points: Array, rows: Array) -> float:
    return float(np.linalg.norm(points[rows + 1] - points[rows], axis=1).mean())
