"""Aggregates over tasks, with stratified bootstrap intervals (Agarwal and others 2021).

Each takes one array of the seeds' scores for each task. Tasks weigh the same, however many seeds they have.
"""

import numpy as np

from af_datasets.types import Array

_RESAMPLES = 5000

Interval = tuple[float, float]


def interquartile_mean(tasks: list[Array]) -> Array:
    """Each task's scores lie along the last axis."""
    scores = np.concatenate(tasks, axis=-1)
    weights = np.concatenate([np.full(task.shape[-1], 1 / task.shape[-1]) for task in tasks]) / len(tasks)
    bounds = weights[scores.argsort(axis=-1)].cumsum(axis=-1).clip(0.25, 0.75)
    return 2 * (np.sort(scores, axis=-1) * np.diff(bounds, axis=-1, prepend=0.25)).sum(axis=-1)


def bootstrap_interval(tasks: list[Array]) -> Interval:
    """Of the interquartile mean."""
    rng = np.random.default_rng(0)
    return _middle(interquartile_mean([rng.choice(task, (_RESAMPLES, len(task))) for task in tasks]))


def probability_of_improvement(ours: list[Array], theirs: list[Array]) -> tuple[float, Interval]:
    """That a seed of ours beats one of theirs, on a random task. A tie counts half."""
    rng, wins = np.random.default_rng(0), []
    for own, other in zip(ours, map(np.sort, theirs), strict=True):
        beaten = np.pad(_weights(len(other), rng).cumsum(axis=1), ((0, 0), (1, 0)))
        ranks = beaten[:, other.searchsorted(own, "left")] + beaten[:, other.searchsorted(own, "right")]
        wins.append((_weights(len(own), rng) * ranks / 2).sum(axis=1))
    chances = np.mean(wins, axis=0).clip(0, 1)
    return float(chances[0]), _middle(chances[1:])


def performance_profile(tasks: list[Array], thresholds: Array) -> tuple[Array, Array, Array]:
    """The share of runs that score above each threshold, and the two ends of its band."""
    rng, shares = np.random.default_rng(0), np.zeros((_RESAMPLES + 1, len(thresholds)))
    for task in tasks:
        shares += _weights(len(task), rng) @ (task[:, None] > thresholds) / len(tasks)
    low, high = np.quantile(shares[1:], [0.025, 0.975], axis=0)
    return shares[0], low, high


def _weights(seeds: int, rng: np.random.Generator) -> Array:
    """Of each seed: in the first row as they were run, and in the others as resampled."""
    even = np.full(seeds, 1 / seeds)
    return np.vstack([even, rng.multinomial(seeds, even, _RESAMPLES) / seeds])


def _middle(values: Array) -> Interval:
    low, high = np.quantile(values, [0.025, 0.975]).tolist()
    return low, high
