"""Nearest neighbours among many points: exact in few dimensions, approximate in many.

It is all NumPy and SciPy. A search library would bring an OpenMP runtime of its own, and on macOS two of
those in one process, beside torch's, are known to crash.
"""

import math

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from af_datasets.types import Array

# Past both of these, a tree answers only a few hundred queries a second.
_TREE_DIMENSIONS = 8
_TREE_POINTS = 2000
_LISTS_PROBED = 4
_POINTS_A_CENTRE = 64  # that k-means is run on
_ROUNDS = 10
_DISTANCES_AT_ONCE = 2**18
_ANSWERS_AT_ONCE = 2**20


class Neighbours:
    def __init__(self, points: Array) -> None:
        self._points = points
        count, dimensions = points.shape
        is_small = dimensions <= _TREE_DIMENSIONS or count <= _TREE_POINTS
        self._index = KDTree(points) if is_small else _InvertedLists(points)

    def nearest(self, queries: Array, k: int) -> Array:
        """Indices, nearest first. Where fewer than k are found, the nearest fills in."""
        if isinstance(self._index, _InvertedLists):
            parts = blocks(len(queries), _ANSWERS_AT_ONCE // k)
            found = np.concatenate([self._index.nearest(queries[part], k) for part in parts])
        else:
            found = self._index.query(queries, range(1, k + 1))[1]
        return np.where(found < len(self._points), found, found[:, :1])

    def distances(self, queries: Array, k: int) -> Array:
        return np.linalg.norm(self._points[self.nearest(queries, k)] - queries[:, None], axis=2)


class Exhaustive:
    """Compares each query with every point. Ties among those found go to the lower index."""

    def __init__(self, points: Array) -> None:
        self._doubled, self._norms = -2 * points.T, np.square(points).sum(axis=1)

    def search(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Squared distances less the query's squared norm, and indices."""
        parts = blocks(len(queries), _DISTANCES_AT_ONCE // len(self._norms))
        found = [_least(queries[part] @ self._doubled + self._norms, k) for part in parts]
        return np.concatenate([gaps for gaps, _ in found]), np.concatenate([places for _, places in found])


class _InvertedLists:
    """Points grouped by k-means. A query searches the groups of its few nearest centres."""

    def __init__(self, points: Array) -> None:
        self._mean, self._count = points.mean(axis=0), len(points)
        points = (points - self._mean).astype(np.float32)
        centres = _centres(points, math.isqrt(len(points)))
        used, self._members = _groups(Exhaustive(centres).search(points, 1)[1][:, 0])
        self._centres = Exhaustive(centres[used])
        self._lists = [Exhaustive(points[members]) for members in self._members]

    def nearest(self, queries: Array, k: int) -> Array:
        """The number of points stands for one that was not found."""
        queries = (queries - self._mean).astype(np.float32)
        probed = self._centres.search(queries, _LISTS_PROBED)[1]
        gaps, found = np.full((probed.size, k), np.inf, np.float32), np.full((probed.size, k), self._count)
        for number, askers in zip(*_groups(probed.ravel()), strict=False):
            own, places = self._lists[number].search(queries[askers // probed.shape[1]], k)
            gaps[askers, : own.shape[1]], found[askers, : own.shape[1]] = own, self._members[number][places]
        shape = len(queries), probed.shape[1] * k
        return np.take_along_axis(found.reshape(shape), _least(gaps.reshape(shape), k)[1], axis=1)


def _centres(points: Array, count: int) -> Array:
    sample = np.random.default_rng(0).permutation(points)[: _POINTS_A_CENTRE * count]
    centres = sample[:count]
    for _ in range(_ROUNDS):
        owners = np.unique(Exhaustive(centres).search(sample, 1)[1][:, 0], return_inverse=True)[1]
        averaging = sparse.csr_array((1 / np.bincount(owners)[owners], (owners, np.arange(len(sample)))))
        centres = (averaging @ sample).astype(np.float32)
    return centres


def _groups(keys: Array) -> tuple[Array, list[Array]]:
    """The keys that occur, and where each does."""
    distinct, counts = np.unique(keys, return_counts=True)
    return distinct, np.split(keys.argsort(kind="stable"), counts.cumsum()[:-1])


def _least(table: Array, k: int) -> tuple[Array, Array]:
    """The k least entries of each row in rising order, and their columns."""
    if k == 1:
        columns = table.argmin(axis=1)[:, None]
    else:
        columns = np.sort(table.argpartition(min(k, table.shape[1]) - 1, axis=1)[:, :k], axis=1)
        order = np.take_along_axis(table, columns, axis=1).argsort(axis=1, kind="stable")
        columns = np.take_along_axis(columns, order, axis=1)
    return np.take_along_axis(table, columns, axis=1), columns


def blocks(count: int, size: int) -> list[slice]:
    """Slices that cover `count` items, so that a large graph's temporaries stay small."""
    return [slice(start, start + max(size, 1)) for start in range(0, max(count, 1), max(size, 1))]
