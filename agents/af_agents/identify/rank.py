"""How many different kernels the demonstrators' differences show.

Ranks are tested in rising order until one is not rejected. Rank 1, "they do not differ", gets an exact
permutation test, since the chi-squared distribution raises false alarms on small counts.
Higher ranks get a bootstrap.
"""

from collections.abc import Callable

import numpy as np
from scipy.stats import random_table

from af_datasets.types import Array

_DRAWS = 999
_ROUNDING = 1e-9


def _tested_rank(most: int, significance: float, statistics: Callable[[int], tuple[float, Array]]) -> int:
    for rank in range(1, most):
        observed, by_chance = statistics(rank)
        if (1 + (by_chance >= observed - _ROUNDING).sum()) / (1 + _DRAWS) > significance:
            return rank
    return max(most, 1)


def _beyond(matrices: Array, dimensions: int) -> Array:
    """The squared size of what the leading dimensions leave unexplained."""
    return np.square(np.linalg.svd(matrices, compute_uv=False)[..., dimensions:]).sum(axis=-1)


def rank_of_counts(counts: Array, most: int, significance: float, rng: np.random.Generator) -> int:
    """For an outcomes × demonstrators table. The statistic is Pearson's, less its leading dimensions."""
    counts = counts[counts.any(axis=1)].astype(np.int64)
    visits = counts.sum(axis=0)
    scale = np.sqrt(np.outer(counts.sum(axis=1), visits))
    left, values, right = np.linalg.svd(counts / scale, full_matrices=False)

    def statistics(rank: int) -> tuple[float, Array]:
        if rank == 1:
            tables = random_table.rvs(counts.sum(axis=1), visits, size=_DRAWS, random_state=rng)
        else:
            null = (scale * (left[:, :rank] * values[:rank] @ right[:rank])).clip(_ROUNDING)
            tables = rng.multinomial(visits, (null / null.sum(axis=0)).T, (_DRAWS, len(visits))).swapaxes(
                1, 2
            )
        total = visits.sum()
        return float(total * _beyond(counts / scale, rank)), total * _beyond(tables / scale, rank)

    return _tested_rank(min(most, *counts.shape), significance, statistics)


def rank_of_embeddings(
    features: Array, demonstrator_ids: Array, most: int, significance: float, rng: np.random.Generator
) -> int:
    """For one row of features a transition, and its demonstrator, numbered from 0."""
    visits = np.bincount(demonstrator_ids)
    # Scaled so that each demonstrator's mean carries about the same noise.
    averaging = (np.eye(len(visits))[demonstrator_ids] / np.sqrt(visits)).T
    centred = features - features.mean(axis=0)
    means = averaging @ centred
    left, _, right = np.linalg.svd(means, full_matrices=False)
    residuals = [
        own - own.mean(axis=0) for own in (features[demonstrator_ids == e] for e in range(len(visits)))
    ]

    def statistics(rank: int) -> tuple[float, Array]:
        if rank == 1:
            orders = rng.permuted(np.tile(np.arange(len(demonstrator_ids)), (_DRAWS, 1)), axis=1)
            chance = np.stack([weights[orders] @ centred for weights in averaging], axis=1)
        else:
            noises = [
                rng.standard_normal((_DRAWS, len(own))) @ own / np.sqrt(len(own) - 1) for own in residuals
            ]
            chance = np.stack(noises, axis=1)
            explained = np.column_stack([left[:, : rank - 1], np.sqrt(visits / visits.sum())])
            chance -= explained @ (explained.T @ chance)
            chance -= chance @ right[: rank - 1].T @ right[: rank - 1]
        return float(_beyond(means, rank - 1)), np.square(chance).sum(axis=(1, 2))

    return _tested_rank(min(most, len(visits)), significance, statistics)
