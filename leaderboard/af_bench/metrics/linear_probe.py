"""How well a linear model reads the true action from an agent's latent action."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from af_bench.evaluation.testbed import Testbed
from af_datasets.types import Array

_MOST_TRANSITIONS = 50_000
_ITERATIONS = 300
_WEIGHT_DECAY = 0.1  # against the sum of the losses, so it matters only where latents outnumber examples
_MOSTLY_ZEROS = 0.1  # the share of other entries, as in one-hot codes

# From predictions, the summed loss and its gradient.
Loss = Callable[[Array], tuple[float, Array]]


def held_out_fit(testbed: Testbed, latents: Array) -> float | None:
    """R² for continuous actions and accuracy for discrete ones, on a fifth of the episodes."""
    rng, known = np.random.default_rng(0), np.flatnonzero(testbed.could_be_own_action & testbed.data.has_next)
    used = np.sort(rng.permutation(known)[:_MOST_TRANSITIONS])
    episode_ids = testbed.data.episode_ids[used]
    episodes = rng.permutation(np.unique(episode_ids))
    if len(episodes) < 2:
        return None
    testing = np.isin(episode_ids, episodes[: -(-len(episodes) // 5)])
    features, actions = _features(latents[used]), testbed.truth.actions[used].reshape(len(used), -1)
    train, test = features[~testing], features[testing]
    if actions.dtype.kind == "f" or (
        testbed.optional_env and isinstance(testbed.env.action_space, gym.spaces.Box)
    ):
        return _explained(train, test, actions.astype(np.float64), testing)
    return float(np.mean([_accuracy(train, test, column, testing) for column in actions.T]))


def _features(latents: Array) -> Any:
    """Each column of integers is a codebook, and becomes one-hot over the codes that occur."""
    if latents.dtype.kind in "iu" and np.ptp(latents) > 1:
        rows = np.arange(len(latents))
        books = [np.unique(column, return_inverse=True)[1] for column in latents.T]
        return sparse.hstack(
            [sparse.csr_array((np.ones(len(rows)), (rows, codes))) for codes in books], "csr"
        )
    if np.count_nonzero(latents) < _MOSTLY_ZEROS * latents.size:
        entries = sparse.csr_array(latents, dtype=np.float64)
        return entries / max(np.abs(entries.data).max(initial=0), 1e-300)
    centred = latents - latents.mean(axis=0, dtype=np.float64)
    return centred / np.maximum(centred.std(axis=0), 1e-12)


def _explained(train: Any, test: Any, actions: Array, testing: Array) -> float | None:
    actions = (actions - actions[~testing].mean(axis=0)) / (actions.std(axis=0).max() or 1.0)
    wanted, true = actions[~testing], actions[testing]

    def loss(predicted: Array) -> tuple[float, Array]:
        return np.square(predicted - wanted).sum() / 2, predicted - wanted

    missed = np.square(_fitted(train, loss, actions.shape[1])(test) - true).sum()
    spread = np.square(true - true.mean(axis=0)).sum()
    return float(1 - missed / spread) if spread > 1e-9 else None


def _accuracy(train: Any, test: Any, actions: Array, testing: Array) -> float:
    """By logistic regression: least squares would never pick an action that lies between two others."""
    kinds, actions = np.unique(actions, return_inverse=True)
    wanted = actions[~testing, None] == np.arange(len(kinds))

    def loss(predicted: Array) -> tuple[float, Array]:
        logarithms = log_softmax(predicted, axis=1)
        return -logarithms[wanted].sum(), np.exp(logarithms) - wanted

    return float((_fitted(train, loss, len(kinds))(test).argmax(axis=1) == actions[testing]).mean())


def _fitted(features: Any, loss: Loss, outputs: int) -> Callable[[Any], Array]:
    """L-BFGS takes time in proportion to the entries of `features`, however wide that is."""

    def objective(parameters: Array) -> tuple[float, Array]:
        bias, weights = np.split(parameters.reshape(-1, outputs), [1])
        value, slope = loss(features @ weights + bias)
        gradient = np.vstack([slope.sum(axis=0), features.T @ slope + _WEIGHT_DECAY * weights])
        return value + _WEIGHT_DECAY * np.square(weights).sum() / 2, gradient.ravel()

    start = np.zeros((features.shape[1] + 1) * outputs)
    best = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}).x
    bias, weights = np.split(best.reshape(-1, outputs), [1])
    return lambda others: others @ weights + bias
