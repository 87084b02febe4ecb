"""The interquartile mean and its stratified bootstrap (Agarwal and others 2021)."""

import numpy as np

from af_datasets.types import Array

_RESAMPLES = 5000


def interquartile_mean(tasks: list[Array]) -> Array:
    """Each task's scores lie along the last axis. All tasks weigh the same, however many seeds they have."""
    scores = np.concatenate(tasks, axis=-1)
    weights = np.concatenate([np.full(task.shape[-1], 1 / task.shape[-1]) for task in tasks]) / len(tasks)
    bounds = weights[scores.argsort(axis=-1)].cumsum(axis=-1).clip(0.25, 0.75)
    return 2 * (np.sort(scores, axis=-1) * np.diff(bounds, axis=-1, prepend=0.25)).sum(axis=-1)


def bootstrap_interval(tasks: list[Array]) -> tuple[float, float]:
    """95%, from resampling the seeds within each task."""
    rng = np.random.default_rng(0)
    means = interquartile_mean([rng.choice(task, (_RESAMPLES, len(task))) for task in tasks])
    low, high = np.quantile(means, [0.025, 0.975]).tolist()
    return low, high
