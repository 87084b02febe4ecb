"""Kernel mean embeddings of moves, for states with a continuum of outcomes."""

import numpy as np
from scipy.spatial.distance import cdist

from af_datasets.types import Array

_LANDMARKS = 48
_BANDWIDTH = 0.5  # in steps
_SAMPLE = 2000


def move_features(moves: Array, step: float, rng: np.random.Generator) -> Array:
    """Nyström features, whose inner products are a Gaussian kernel between moves.

    A mean of them embeds a distribution of moves. Its product with one move's features is a density there.
    """
    sample = moves[rng.choice(len(moves), _SAMPLE)]
    landmarks, distances = [sample[0]], np.linalg.norm(sample - sample[0], axis=1)
    while len(landmarks) < _LANDMARKS and distances.max() > 0.1 * step:
        landmarks.append(sample[distances.argmax()])
        distances = np.minimum(distances, np.linalg.norm(sample - landmarks[-1], axis=1))

    def similarity(points: Array) -> Array:
        return np.exp(-cdist(points, landmarks, "sqeuclidean") / (2 * (_BANDWIDTH * step) ** 2))

    values, vectors = np.linalg.eigh(similarity(np.array(landmarks)))
    kept = values > 1e-6
    return similarity(moves) @ (vectors[:, kept] / np.sqrt(values[kept]))
