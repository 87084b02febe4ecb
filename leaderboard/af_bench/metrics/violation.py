"""How often a policy leaves the dataset's states."""

import numpy as np

from af_agents.interface import Encoding
from af_bench.errors import BenchError
from af_bench.evaluation.actions import as_array
from af_bench.evaluation.rollouts import Rollout
from af_bench.evaluation.testbed import Testbed
from af_bench.metrics.distances import share_farther
from af_datasets.types import Array

_RESTING_STEPS = 10
_BETWEEN_COPIES = 0.1  # by how much the share may differ for the steps in motion


def violation_proxy(testbed: Testbed, rollouts: list[Rollout]) -> float:
    landings = testbed.positions_of(np.concatenate([rollout.states[1:] for rollout in rollouts]))
    return share_farther(testbed.positions, landings, testbed.criteria.violation_radius)


def bounds_on_another_copy(testbed: Testbed, rollouts: list[Rollout]) -> tuple[float, float]:
    """What the proxy can be on a copy of the dataset that came out otherwise on another platform.

    Both are samples of the same demonstrators, and cover about the same states. But a policy may rest in one
    pose for most of its steps, and only one copy may hold that pose. So steps at rest may count either way.
    """
    radius, moving = testbed.criteria.violation_radius, []
    for rollout in rollouts:
        path = testbed.positions_of(np.array(rollout.states))
        earlier = path[(np.arange(1, len(path)) - _RESTING_STEPS).clip(0)]
        moving.append(path[1:][np.linalg.norm(path[1:] - earlier, axis=1) > radius])
    landings = np.concatenate(moving)
    in_motion = len(landings) / sum(len(rollout.actions) for rollout in rollouts)
    least = in_motion and in_motion * share_farther(testbed.positions, landings, radius)
    return least - _BETWEEN_COPIES, least + 1 - in_motion + _BETWEEN_COPIES


def latent_violation_proxy(testbed: Testbed, agent: Encoding, landings: Array) -> float:
    """The radius is as many mean steps as the task's own, so rescaling an encoder changes nothing."""
    rows, latents = testbed.data.observed.rows, as_array(agent.encode(testbed.data_copy().observations))
    if len(latents) != len(testbed.positions) or not (
        np.isfinite(latents).all() and np.isfinite(landings).all()
    ):
        raise BenchError("It must give one vector for each observation, without NaN or infinity.")
    latents = latents.reshape(len(latents), -1)
    radius = (
        testbed.criteria.violation_radius * _mean_step(latents, rows) / _mean_step(testbed.positions, rows)
    )
    return share_farther(latents, landings, radius)


def _mean_step(points: Array, rows: Array) -> float:
    return float(np.linalg.norm(points[rows + 1] - points[rows], axis=1).mean())
