"""Motors that each drive every joint, as in an arm whose cables' leverage changes with its pose."""

import math
from collections.abc import Sequence

import numpy as np

from af_envs.arrays import Array
from af_envs.tabletop import arm

_TWIST = 8.0  # radians for each metre that the hand moves sideways


class Coupling:
    """An orthogonal matrix from the motors to the joints, which turns smoothly with the hand's x and y.

    It uses neither BLAS nor LAPACK, whose rounding depends on the processor.
    """

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._before, self._after = _orthogonal(rng), _orthogonal(rng)

    def joints(self, qpos: Array, motors: Sequence[float] | Array) -> Array:
        return _times(self._after, _twisted(qpos, _times(self._before, motors), _TWIST))

    def motors(self, qpos: Array, joints: Array) -> Array:
        return _times(self._before.T, _twisted(qpos, _times(self._after.T, joints), -_TWIST))


def _orthogonal(rng: np.random.Generator) -> Array:
    """A uniform draw, by Gram-Schmidt."""
    rows = rng.normal(size=(arm.JOINTS, arm.JOINTS))
    for at, row in enumerate(rows):
        row /= math.hypot(*row)
        rows[at + 1 :] -= _times(rows[at + 1 :], row)[:, None] * row
    return rows


def _times(matrix: Array, vector: Sequence[float] | Array) -> Array:
    return (matrix * vector).sum(axis=1)


def _twisted(qpos: Array, vector: Array, twist: float) -> Array:
    """The hand's x rotates the first two coordinates, and its y the next two."""
    turned = vector.tolist()
    for at, place in zip((0, 2), arm.hand_of(qpos[: arm.JOINTS].tolist()), strict=False):
        (a, b), cosine, sine = turned[at : at + 2], math.cos(twist * place), math.sin(twist * place)
        turned[at : at + 2] = cosine * a - sine * b, sine * a + cosine * b
    return np.array(turned)
