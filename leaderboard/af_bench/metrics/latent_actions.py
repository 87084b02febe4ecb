"""How well an agent's latent actions match the true ones, up to one permutation for the whole dataset."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from af_bench.errors import BenchError
from af_bench.evaluation.actions import as_array
from af_bench.evaluation.testbed import SimulatedTestbed
from af_datasets.types import ActionFreeData, Array
from af_envs.simulator import KnownKernels


def checked_latents(answer: Any, data: ActionFreeData) -> Array:
    """One row a transition. Integers stay so, since they are codes and not amounts."""
    latents, transitions = as_array(answer), len(data)
    if latents.shape[:1] == (len(data.observed),) != (transitions,):
        latents = latents[(data.has_next.cumsum() - 1).clip(0)]  # no metric reads the rows that this fills
    if latents.dtype.kind not in "biuf" or latents.shape[:1] != (transitions,) or not latents.size:
        raise BenchError(
            f"It must give numbers with one row for each of the {transitions} transitions, and gave "
            f"{latents.dtype} of shape {latents.shape}."
        )
    if not np.isfinite(latents).all():
        raise BenchError("It gave NaN or infinity.")
    return latents.reshape(transitions, -1)


def recovery(testbed: SimulatedTestbed, world: KnownKernels, latents: Array) -> dict[str, float]:
    """Kernels and policies are read off the logs as the agent divides them among its latent actions.

    Nothing applies to latents that are not shares of at most as many codes as there are actions.
    """
    data, distribution, own = testbed.data, world.outcome_distribution(), testbed.could_be_own_action
    actions = distribution.shape[1]
    if (shares := _as_shares(latents, actions)) is None:
        return {}
    shares = shares[own]
    true = np.eye(actions)[testbed.truth.actions[own]]
    shares = shares[:, linear_sum_assignment(true.T @ shares, maximize=True)[1]]
    states, next_states = (testbed.truth.states[data.rows[own] + offset] for offset in (0, 1))
    cells = world.cells(states)

    kernels = np.zeros(distribution.shape)
    np.add.at(kernels.swapaxes(1, 2), (cells, world.outcomes(states, next_states)), shares)
    mass = kernels.sum(axis=2)
    kernel_errors = np.abs(kernels / np.maximum(mass, 1e-300)[..., None] - distribution).sum(axis=2) / 2

    surplus = np.zeros((len(distribution), data.demonstrator_ids.max() + 1, actions))
    np.add.at(surplus, (cells, data.demonstrator_ids[own]), shares - true)

    likeliest = shares >= shares.max(axis=1, keepdims=True) - 1e-12
    return {
        "kernel_error": float(np.where(mass > 0, kernel_errors, 1.0)[cells].mean()),
        "policy_error": float(np.abs(surplus).sum() / (2 * len(shares))),
        # A tie earns what guessing among the tied would.
        "label_accuracy": float(((likeliest * true).sum(axis=1) / likeliest.sum(axis=1)).mean()),
    }


def _as_shares(latents: Array, actions: int) -> Array | None:
    if latents.dtype.kind in "iu" and latents.shape[1] == 1:
        codes = np.unique(latents[:, 0], return_inverse=True)[1]
        return np.eye(actions)[codes] if codes.max() < actions else None
    if (
        latents.shape[1] <= actions
        and (latents >= 0).all()
        and np.allclose(latents.sum(axis=1), 1, atol=1e-4)
    ):
        return np.pad(latents.astype(np.float64), ((0, 0), (0, actions - latents.shape[1])))
    return None
