"""How well an agent's latent actions match the true ones, up to one permutation for the whole dataset."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from af_bench.errors import BenchError
from af_bench.evaluation.testbed import SimulatedTestbed
from af_datasets.types import Array
from af_envs.simulator import KnownKernels


def recovery(
    testbed: SimulatedTestbed, world: KnownKernels, latent_actions: Array | None
) -> dict[str, float]:
    """Kernels and policies are read off the logs as the agent divides them among its latent actions."""
    if latent_actions is None:
        return {}
    data, distribution, own = testbed.data, world.outcome_distribution(), testbed.could_be_own_action
    actions = distribution.shape[1]
    shares = _checked(latent_actions, len(data), actions)[own]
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


def _checked(latent_actions: Array, transitions: int, actions: int) -> Array:
    shares = np.asarray(latent_actions, dtype=np.float64)
    fits = shares.ndim == 2 and len(shares) == transitions and shares.shape[1] <= actions
    if not (fits and (shares >= 0).all() and np.allclose(shares.sum(axis=1), 1, atol=1e-4)):
        raise BenchError(
            f"latent_actions() must give probabilities of shape ({transitions}, {actions}), one row a "
            f"transition and each summing to 1. It gave an array of shape {shares.shape}."
        )
    return np.pad(shares, ((0, 0), (0, actions - shares.shape[1])))
