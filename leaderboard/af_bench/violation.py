"""How often a policy leaves the dataset's states."""

import numpy as np

from af_agents.interface import Encoding
from af_bench.arena import Arena
from af_bench.neighbours import share_farther
from af_bench.rollouts import Rollout
from af_datasets.types import Array


def violation_proxy(arena: Arena, rollouts: list[Rollout]) -> float:
    landings = arena.simulator.positions(np.concatenate([rollout.states[1:] for rollout in rollouts]))
    return share_farther(arena.positions, landings, arena.task.violation_radius)


def latent_violation_proxy(arena: Arena, agent: Encoding, rollouts: list[Rollout]) -> float:
    """The radius is as many mean steps as the task's own, so rescaling an encoder changes nothing."""
    rows = arena.data.rows
    latents = np.asarray(agent.encode(arena.data.observations)).reshape(len(arena.positions), -1)
    radius = arena.task.violation_radius * _mean_step(latents, rows) / _mean_step(arena.positions, rows)
    landings = np.concatenate([rollout.latents for rollout in rollouts]).reshape(-1, latents.shape[1])
    return share_farther(latents, landings, radius)


def _mean_step(points: Array, rows: Array) -> float:
    return float(np.linalg.norm(points[rows + 1] - points[rows], axis=1).mean())
