"""Exact distances to the nearest of many points."""

import numpy as np
from scipy.spatial import KDTree

from af_datasets.types import Array

# Beyond this, a tree is slower than comparing all pairs.
_TREE_DIMENSIONS = 6
_BLOCK = (256, 4096)


def nearest_distances(points: Array, queries: Array) -> Array:
    if points.shape[1] <= _TREE_DIMENSIONS:
        return KDTree(points).query(queries)[0]
    # |p - q|² - |q|² as one product, in blocks that fit the processor's cache.
    lifted = np.column_stack([-2 * points, np.square(points).sum(axis=1)])
    probes = np.column_stack([queries, np.ones(len(queries))])
    least = np.full(len(queries), np.inf)
    for row in range(0, len(queries), _BLOCK[0]):
        part = slice(row, row + _BLOCK[0])
        for column in range(0, len(points), _BLOCK[1]):
            least[part] = np.minimum(
                least[part], (probes[part] @ lifted[column : column + _BLOCK[1]].T).min(axis=1)
            )
    return np.sqrt(np.maximum(least + np.square(queries).sum(axis=1), 0))
