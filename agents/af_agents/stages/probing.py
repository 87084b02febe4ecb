"""Certify by trying edges in the simulator, which is what a bound on false positives takes.

Thresholds are tested from the strictest on, each by an exact binomial test, until one fails. In a fixed
sequence the tests share one error rate (Learn then Test: Angelopoulos, Bates, Candès, Jordan and Lei 2021).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtr

from af_agents.neighbours import Neighbours
from af_agents.stages.certify import Certificate, within
from af_agents.storable import storable
from af_datasets.types import Array

_FIRST_TEST = 0.4  # of the budget. Later tests reuse its probes, and top them up from the rest.
_RAREST = 1e-3  # a threshold that accepts a smaller share of the candidates is not worth testing
_DRAWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Calibration:
    threshold: float | None  # None if no threshold qualified
    refuted: Array  # the candidates whose probe failed


def calibrate(
    scores: Array,
    thresholds: Array,
    probe: Callable[[int], bool],
    budget: int,
    delta: float,
    confidence: float,
    rng: np.random.Generator,
) -> Calibration:
    """The loosest threshold under which, with that confidence, at most `delta` of the candidates fail."""
    size, draws = int(_FIRST_TEST * budget), np.zeros(0, dtype=np.intp)
    outcomes: dict[int, bool] = {}  # by place among the draws
    qualified = None
    for threshold in np.unique(thresholds) if size else ():
        accepted = within(scores, threshold)
        if accepted.sum() <= _RAREST * len(scores):
            continue
        while accepted[draws].sum() < size:
            draws = np.append(draws, rng.integers(len(scores), size=_DRAWS_AT_ONCE))
        # The first draws that a threshold accepts are a uniform sample of all that it accepts.
        sample = np.flatnonzero(accepted[draws])[:size].tolist()
        untried = [place for place in sample if place not in outcomes]
        if len(outcomes) + len(untried) > budget:
            break
        outcomes |= {place: probe(int(draws[place])) for place in untried}
        if bdtr(sum(not outcomes[place] for place in sample), size, delta) > 1 - confidence:
            break
        qualified = float(threshold)
    return Calibration(qualified, draws[[place for place, realised in outcomes.items() if not realised]])


def plan_success_bound(delta: float, horizon: int, concentration: float) -> float:
    """A union bound. No step may pick an edge more than `concentration` times as often as chance would."""
    return max(0.0, 1 - horizon * concentration * delta)


@storable
@dataclass(frozen=True)
class ProbedCertificate(Certificate):
    """Scores are never negative, so a negative threshold accepts nothing."""

    shortest: float  # standing still nearly realises a shorter edge, so its success would prove nothing
    refuted: Array  # each a source and a target, side by side
    same_edge: float  # the distance within which an edge counts as a refuted one

    @cached_property
    def _refuted(self) -> Neighbours:
        return Neighbours(self.refuted)

    def accepts(self, sources: Array, targets: Array) -> Array:
        accepted = np.linalg.norm(targets - sources, axis=1) >= self.shortest
        accepted &= self.threshold >= 0 and super().accepts(sources, targets)
        if len(self.refuted) and accepted.any():
            edges = np.hstack([sources[accepted], targets[accepted]])
            accepted[accepted] = self._refuted.distances(edges, k=1)[:, 0] > self.same_edge
        return accepted
