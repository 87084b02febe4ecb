"""Nearest neighbours among many points: exact in few dimensions, approximate in many."""

import faiss
import numpy as np
from scipy.spatial import KDTree

from af_datasets.types import Array

# Past both of these, a tree answers only a few hundred queries a second.
_TREE_DIMENSIONS = 8
_TREE_POINTS = 2000
_LISTS_PROBED = 4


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

    def nearest(self, queries: Array, k: int) -> Array:
        """Indices, nearest first. Where fewer than k are found, the nearest fills in."""
        if self._tree is not None:
            found = self._tree.query(queries, range(1, k + 1))[1]
        else:
            found = self._lists.search(queries.astype(np.float32), k)[1]
        return np.where((found >= 0) & (found < len(self._points)), found, found[:, :1])

    def distances(self, queries: Array, k: int) -> Array:
        return np.linalg.norm(self._points[self.nearest(queries, k)] - queries[:, None], axis=2)


def distinct_rows(points: Array) -> tuple[Array, Array]:
    """The first index of each distinct row, and each row's place among those: np.unique, but faster."""
    order = np.lexsort(points.T[::-1])
    opens = np.append(True, (np.diff(points[order], axis=0) != 0).any(axis=1))
    inverse = np.empty(len(points), dtype=np.intp)
    inverse[order] = opens.cumsum() - 1
    return order[opens], inverse
