"""Exact distances to the nearest of many points."""

import numpy as np
from scipy.spatial import KDTree

from af_datasets.types import Array

# Beyond this, a tree is slower than comparing all pairs.
_TREE_DIMENSIONS = 6
_BOUNDED_TREE_DIMENSIONS = 24  # where it need look no farther than a radius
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


def share_farther(points: Array, queries: Array, radius: float) -> float:
    """The share of the queries that have no point within the radius."""
    if points.shape[1] > _BOUNDED_TREE_DIMENSIONS:
        return float((nearest_distances(points, queries) > radius).mean())
    # The tree leaves out a point at the bound itself, and repeats would pile up in one of its leaves.
    distinct = np.unique(points, axis=0) if len(np.unique(points[:, 0])) < len(points) / 10 else points
    tree = KDTree(distinct, leafsize=32, balanced_tree=False)
    return float((tree.query(queries, distance_upper_bound=1.001 * radius + 1e-12)[0] > radius).mean())
