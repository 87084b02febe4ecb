"""Nearest neighbours among many points: exact in few dimensions, approximate in many."""

import faiss
import numpy as np
from scipy.spatial import KDTree

from af_datasets.types import Array

# Past both of these, a tree answers only a few hundred queries a second.
_TREE_DIMENSIONS = 8
_TREE_POINTS = 2000
_LISTS_PROBED = 4
_QUERIES_AT_ONCE = 20_000


class Neighbours:
    def __init__(self, points: Array) -> None:
        self._points = points
        count, dimensions = points.shape
        self._tree = KDTree(points) if dimensions <= _TREE_DIMENSIONS or count <= _TREE_POINTS else None
        if self._tree is None:
            self._lists = faiss.index_factory(dimensions, f"IVF{int(np.sqrt(count))},Flat")
            self._lists.cp.max_points_per_centroid = 64
            self._lists.train(points.astype(np.float32))
            self._lists.add(points.astype(np.float32))
            self._lists.nprobe = _LISTS_PROBED

    def query(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Distances and indices, nearest first. Where fewer than k are found, the nearest fills in."""
        if self._tree is not None:
            found = self._tree.query(queries, range(1, k + 1))[1]
        else:
            found = self._lists.search(queries.astype(np.float32), k)[1]
        found = np.where((found >= 0) & (found < len(self._points)), found, found[:, :1])
        cuts = range(_QUERIES_AT_ONCE, len(queries), _QUERIES_AT_ONCE)
        distances = [
            np.linalg.norm(self._points[near] - part[:, None], axis=2)
            for near, part in zip(np.split(found, cuts), np.split(queries, cuts), strict=True)
        ]
        return np.concatenate(distances), found
