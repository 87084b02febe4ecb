"""The simplex of least volume around a set of points."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from af_datasets.types import Array

_STARTS = 12
_SLACK = 1e-7


def smallest_simplex(points: Array, weights: Array, corners: int, non_negative: bool) -> tuple[Array, Array]:
    """The corners as columns, and each column of `points` as a mixture of them.

    The points are first projected on their best-fitting affine subspace. Within it, the corners' Gram
    determinant is a constant over det(Q)², where Q maps a point to its mixture, so det(Q) is maximised.
    `non_negative` keeps the corners so, wherever a simplex with such corners can be found.
    """
    centre = np.average(points, axis=1, weights=weights)[:, None]
    if corners == 1:
        return centre, np.ones((1, points.shape[1]))
    axes, spreads, _ = np.linalg.svd(
        (points - centre) * np.sqrt(weights / weights.sum()), full_matrices=False
    )
    axes, spreads = axes[:, : corners - 1], spreads[: corners - 1]
    lifted = np.vstack([(axes / spreads).T @ (points - centre), np.ones(points.shape[1])])
    basis = np.hstack([axes * spreads, centre])

    starts = _starts(lifted)
    best = max([*starts, *_improved(starts, lifted, [])], key=_size)
    floor = np.minimum((basis @ lifted).min(axis=1, keepdims=True), 0) - _SLACK
    if non_negative and (basis @ np.linalg.inv(best) < floor).any():
        bound = {
            "type": "ineq",
            "fun": lambda free: (basis @ np.linalg.pinv(_whole(free, corners)) - floor).ravel(),
        }
        best = max(_improved(starts, lifted, [bound]), key=_size, default=best)
    mixtures = (best @ lifted).clip(0)
    return basis @ np.linalg.inv(best), mixtures / mixtures.sum(axis=0)


def _size(q: Array) -> float:
    return float(np.linalg.slogdet(q)[1])


def _starts(lifted: Array) -> list[Array]:
    """Simplices on far-apart points, grown until they hold the rest. The problem has local optima."""
    rng = np.random.default_rng(0)
    found = {}
    for attempt in range(_STARTS):
        residual, chosen = lifted.copy(), []
        for _ in range(len(lifted)):
            lengths = np.linalg.norm(residual, axis=0)
            chosen.append(int((lengths * rng.uniform(0.3 if attempt else 1, 1, len(lengths))).argmax()))
            direction = residual[:, chosen[-1]] / lengths[chosen[-1]]
            residual -= np.outer(direction, direction @ residual)
        q = np.linalg.inv(lifted[:, chosen])
        overshoot = (q @ lifted).min(axis=1)
        q[:, -1] -= overshoot
        found[frozenset(chosen)] = q / (1 - overshoot.sum())
    return list(found.values())


def _whole(free: Array, corners: int) -> Array:
    """Q from all its rows but the last, which follows because a mixture sums to 1."""
    rows = free.reshape(corners - 1, corners)
    return np.vstack([rows, np.eye(corners)[-1] - rows.sum(axis=0)])


def _improved(starts: list[Array], lifted: Array, bounds: list[dict[str, Any]]) -> list[Array]:
    corners = len(lifted)
    slopes = np.kron(np.vstack([np.eye(corners - 1), -np.ones(corners - 1)]), lifted.T)
    inside = {
        "type": "ineq",
        "fun": lambda free: (_whole(free, corners) @ lifted).ravel(),
        "jac": lambda _: slopes,
    }
    constraints: list[dict[str, Any]] = [inside, *bounds]

    def cost(free: Array) -> tuple[float, Array]:
        q = _whole(free, corners)
        gradient = np.linalg.pinv(q).T
        return -max(_size(q), -1e6), (gradient[-1] - gradient[:-1]).ravel()

    options = {"ftol": 1e-12, "maxiter": 60}
    ends = [
        minimize(cost, q[:-1].ravel(), jac=True, method="SLSQP", constraints=constraints, options=options).x
        for q in starts
    ]
    feasible = [free for free in ends if all(c["fun"](free).min() > -_SLACK for c in constraints)]
    return [q for free in feasible if _size(q := _whole(free, corners)) > -1e6]
