"""Whom a policy listens to most.

Advantages compare steps from one state. Demonstrators with unlike gaits rarely share a state, so a policy
weighted by advantage alone averages their gaits, and falls. Weighting whole trajectories by return is due to
Hong, Agrawal, des Combes and Laroche (2023); a demonstrator's mean return is less a matter of luck.
"""

import numpy as np
from scipy.stats import rankdata

from af_datasets.types import ActionFreeData, Array

_FLOOR = 0.003  # keeps what only the weaker demonstrators have seen


def focus_weights(data: ActionFreeData, focus: float) -> Array:
    """For each transition. From the best demonstrator to the worst, the logarithm falls evenly by `focus`."""
    firsts = data.episode_bounds[:-1]
    authors = np.unique(data.demonstrator_ids[firsts], return_inverse=True)[1]
    means = np.bincount(authors, np.add.reduceat(data.rewards, firsts)) / np.bincount(authors)
    weights = np.exp(focus * (1 - rankdata(-means, "min")) / max(len(means) - 1, 1))[authors][
        data.episode_ids
    ]
    return weights / weights.mean() + _FLOOR
