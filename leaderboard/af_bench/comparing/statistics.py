"""Aggregates over tasks, most with stratified bootstrap intervals (Agarwal and others 2021).

Each takes one array of the seeds' scores for each task.
"""

import numpy as np
from scipy.special import stdtrit

from af_datasets.types import Array

_RESAMPLES = 5000

Interval = tuple[float, float]


def interquartile_mean(tasks: list[Array]) -> Array:
    """As in rliable: the mean of all runs, less a quarter at each end, rounded down to whole runs.

    Each task's scores lie along the last axis.
    """
    scores = np.sort(np.concatenate(tasks, axis=-1), axis=-1)
    cut = scores.shape[-1] // 4
    return scores[..., cut : scores.shape[-1] - cut].mean(axis=-1)


def mean_of_tasks(tasks: list[Array]) -> tuple[float, Interval | None]:
    """With Student's 95% interval, after Welch. On so few seeds a bootstrap's is too narrow."""
    mean, counts = float(np.mean([task.mean() for task in tasks])), np.array(list(map(len, tasks)))
    if counts.min() < 2:
        return mean, None
    variances = np.array([task.var(ddof=1) for task in tasks]) / counts / len(tasks) ** 2
    if not variances.any():
        return mean, (mean, mean)
    freedom = 1 / (np.square(variances / variances.sum()) / (counts - 1)).sum()
    half = float(stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))
    return mean, (mean - half, mean + half)


def margin(scores: Array) -> float:
    """The half-width of the 95% interval of one task's mean. One seed has none."""
    mean, ends = mean_of_tasks([scores])
    return ends[1] - mean if ends else 0.0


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
