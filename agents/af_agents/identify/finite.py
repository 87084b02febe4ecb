"""Minimum-volume stochastic factorisation in one state with finitely many outcomes."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from af_agents.errors import NotIdentifiableWarning
from af_agents.identify.rank import rank_of_counts
from af_agents.identify.scatter import MOST_ACTIONS, looks_scattered
from af_agents.identify.simplex import smallest_simplex
from af_datasets.types import Array


def min_volume(counts: ArrayLike, k: int, *, significance: float = 0.01) -> tuple[Array, Array]:
    """Kernels (outcomes × actions) and policies (actions × demonstrators), both column-stochastic.

    `counts` is an outcomes × demonstrators matrix. Whole numbers are taken for samples, and a test at
    `significance` chooses the rank. Probabilities or fractional weights are taken for the exact distribution.
    If fewer than `k` actions show, the result has only that many, and a NotIdentifiableWarning says so.
    """
    table = _checked(counts, k, significance)
    visits = table.sum(axis=0)
    is_sample = bool((table == table.round()).all() and (visits != 1).any())
    if is_sample:
        rank = rank_of_counts(table, k, significance, np.random.default_rng(0))
    else:
        rank = min(k, int(np.linalg.matrix_rank(table / visits, tol=1e-7)))
    kernels, policies = factorise(table, rank)
    if rank < k:
        finding = f"the demonstrators' differences show {rank} of {k} actions, so the result has rank {rank}"
    elif k <= MOST_ACTIONS and not looks_scattered(policies, visits if is_sample else None):
        finding = "the demonstrators are not sufficiently scattered, so other kernels fit as well as these"
    else:
        return kernels, policies
    warnings.warn(f"Not identifiable: {finding}.", NotIdentifiableWarning, stacklevel=2)
    return kernels, policies


def factorise(counts: Array, rank: int) -> tuple[Array, Array]:
    visits = counts.sum(axis=0)
    kernels, policies = smallest_simplex(counts / visits, visits, rank, non_negative=True)
    kernels = kernels.clip(0)
    return kernels / kernels.sum(axis=0), policies


def _checked(counts: ArrayLike, k: int, significance: float) -> Array:
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise ValueError(f"k must be an integer, 1 or more, not {k!r}")
    if not 0.002 <= significance < 1:
        raise ValueError(f"significance must be at least 0.002 and below 1, not {significance!r}")
    try:
        table = np.asarray(counts, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"counts must be a matrix of numbers: {error}") from error
    if table.ndim != 2 or not table.size:
        raise ValueError(f"counts must be an outcomes × demonstrators matrix, not of shape {table.shape}")
    for fault, where in (("not finite", ~np.isfinite(table)), ("negative", table < 0)):
        if where.any():
            outcome, demonstrator = np.argwhere(where)[0]
            raise ValueError(f"The count of outcome {outcome}, demonstrator {demonstrator} is {fault}")
    if table.shape[1] < k:
        raise ValueError(
            f"{k} actions take at least {k} demonstrators (columns), and counts has {table.shape[1]}"
        )
    if absent := np.flatnonzero(~table.any(axis=0)).tolist():
        raise ValueError(f"Demonstrators {absent} never visited this state: leave their columns out")
    return table
