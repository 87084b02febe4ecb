"""How well each demonstrator of a dataset played."""

import numpy as np

from af_datasets import load_arrays
from af_datasets.types import Array


def mean_returns(dataset: str) -> Array:
    """The mean return of the logged episodes, by demonstrator id."""
    data = load_arrays(dataset)
    firsts = data.episode_bounds[:-1]
    returns, played_by = np.add.reduceat(data.rewards, firsts), data.demonstrator_ids[firsts]
    return np.bincount(played_by, returns) / np.bincount(played_by)
