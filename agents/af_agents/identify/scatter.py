"""The sufficiently scattered condition (Fu, Huang and Sidiropoulos 2018)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from af_datasets.types import Array

MOST_ACTIONS = 8
_ROUNDING = 1e-9


def sufficiently_scattered(policies: ArrayLike) -> bool:
    """Whether an actions × demonstrators matrix of probabilities pins its factorisation down.

    The cone of its columns must hold the largest round cone inside the orthant, and touch it only on the
    orthant's faces. The check is exact, since it visits every facet, and takes up to eight actions.
    """
    matrix = np.asarray(policies, dtype=np.float64)
    if (
        matrix.ndim != 2
        or not matrix.size
        or not (matrix >= 0).all()
        or not np.allclose(matrix.sum(axis=0), 1)
    ):
        raise ValueError("policies must be an actions × demonstrators matrix whose columns are probabilities")
    actions = len(matrix)
    if actions > MOST_ACTIONS:
        raise ValueError(f"The exact check takes up to {MOST_ACTIONS} actions, not {actions}")
    if actions <= 2:
        return bool((matrix.max(axis=1) > 1 - _ROUNDING).all())
    if np.linalg.matrix_rank(matrix, tol=1e-7) < actions:
        return False
    facets = ConvexHull(matrix[:-1].T).equations
    normals = -np.column_stack([facets[:, :-1], np.zeros(len(facets))]) - facets[:, -1:]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    clears_the_round_cone = normals.sum(axis=1) > 1 + _ROUNDING
    is_a_face = np.isclose(normals.sum(axis=1), 1) & (normals.max(axis=1) > 1 - _ROUNDING)
    return bool((clears_the_round_cone | is_a_face).all())


def looks_scattered(policies: Array, visits: Array | None) -> bool:
    """The check for estimated policies, whose zeros sampling blurs. `None` is an exact distribution."""
    blur = 1e-6 if visits is None else np.minimum(3 / np.sqrt(visits), 0.25)
    sharpened = np.where((policies > blur) | (policies == policies.max(axis=0)), policies, 0)
    return sufficiently_scattered(sharpened / sharpened.sum(axis=0))
