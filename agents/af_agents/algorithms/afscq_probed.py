"""`afscq-probed`: AF-SCQ with a threshold that probes have shown to accept few false edges.

Thresholds are tested from the strictest on, each by an exact binomial test, until one fails. In a fixed
sequence the tests share one error rate (Learn then Test: Angelopoulos, Bates, Candès, Jordan and Lei 2021).
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast

import numpy as np
from pydantic import Field, field_validator
from scipy.special import bdtr

from af_agents.algorithms.afscq import AFSCQSettings
from af_agents.algorithms.planners.afscq_graph import GraphPlanner
from af_agents.algorithms.planners.afscq_network import NetworkPlanner
from af_agents.common.checkpoint import storable
from af_agents.errors import GraphWarning
from af_agents.planning.agent import PlanningAgent
from af_agents.planning.graph.plan import GraphPlan
from af_agents.planning.network.plan import NetworkPlan
from af_agents.planning.planner import Plan, Planner, PlanningData
from af_agents.reachability.certificates import Certificate, within
from af_agents.reachability.graph import Graph
from af_agents.reachability.neighbours import Neighbours
from af_datasets.types import Array, Grounding

_SHORTEST = 0.5  # in steps
# Each threshold that is tested would accept this share of the logged steps.
_COVERAGES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99)
_FIRST_TEST = 0.4  # of the budget. Later tests reuse its probes, and top them up from the rest.
_RAREST = 1e-3  # a threshold that accepts a smaller share of the candidates is not worth testing
_DRAWS_AT_ONCE = 10_000


class ProbedSettings(AFSCQSettings):
    certificate: Literal["auto", "witness", "cycle", "residual"] = "auto"
    threshold: None = None
    delta: None = None
    false_share: float = Field(default=0.1, gt=0, lt=1)
    confidence: float = Field(default=0.95, gt=0, lt=1)
    horizon: int = Field(default=5, ge=1)
    concentration: float = Field(default=1.0, ge=1)

    @field_validator("delta", mode="before")
    @classmethod
    def _is_unset(cls, delta: object) -> None:
        if delta is not None:
            raise ValueError("delta bounds the true edges that afscq rejects. Here, set false_share")


@dataclass(frozen=True)
class Calibration:
    threshold: float | None  # None if no threshold qualified
    refuted: Array  # the candidates whose probe failed


def calibrate(
    scores: Array,
    thresholds: Array,
    probe: Callable[[int], bool],
    budget: int,
    false_share: float,
    confidence: float,
    rng: np.random.Generator,
) -> Calibration:
    """The loosest threshold under which, with that confidence, at most that share of the candidates fail."""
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
        if bdtr(sum(not outcomes[place] for place in sample), size, false_share) > 1 - confidence:
            break
        qualified = float(threshold)
    return Calibration(qualified, draws[[place for place, realised in outcomes.items() if not realised]])


def plan_success_bound(false_share: float, horizon: int, concentration: float) -> float:
    """A union bound. No step may pick an edge more than `concentration` times as often as chance would."""
    return max(0.0, 1 - horizon * concentration * false_share)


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

    def accepts(self, states: Array, next_states: Array) -> Array:
        accepted = np.linalg.norm(next_states - states, axis=1) >= self.shortest
        accepted &= self.threshold >= 0 and super().accepts(states, next_states)
        if len(self.refuted) and accepted.any():
            edges = np.hstack([states[accepted], next_states[accepted]])
            accepted[accepted] = self._refuted.distances(edges, k=1)[:, 0] > self.same_edge
        return accepted


class ProbingPlanner(Planner):
    """One of `afscq`'s planners under a probed certificate. Its candidate edges are scored once."""

    def __init__(self, settings: ProbedSettings, data: PlanningData) -> None:
        self.afscq = NetworkPlanner(settings, data) if data.choice.networks else GraphPlanner(settings, data)
        score, graph, transitions = self.afscq.score(), self.afscq.graph(None), data.transitions
        assert score is not None
        self._score, self._actuator = score, self.afscq.actuator
        self._settings, self._data = settings, data
        self._latents, self._shortest = transitions.latents, _SHORTEST * transitions.step
        # Nodes lie farther apart than this, so no edge of the graph is dropped for another's fault.
        self._same_edge = settings.spacing * transitions.step if isinstance(graph, Graph) else 0.0
        edges = graph.certified_rows()
        lengths = np.linalg.norm(self._latents[edges[:, 1]] - self._latents[edges[:, 0]], axis=1)
        self.edges = edges[lengths >= self._shortest]
        self.scores = score(*self._latents[self.edges.T]) if len(self.edges) else np.zeros(0)
        self._thresholds = np.quantile(self.afscq.held_out_scores(score), _COVERAGES)

    def certificate(self, grounding: Grounding, rng: np.random.Generator) -> ProbedCertificate:
        def probe(edge: int) -> bool:
            source, target = self.edges[edge].tolist()
            return grounding.probe(
                source, target, self._actuator(self._latents[source], self._latents[target])
            )

        settings, budget = self._settings, grounding.probes_left
        found = calibrate(
            self.scores, self._thresholds, probe, budget, settings.false_share, settings.confidence, rng
        )
        refuted = np.hstack(list(self._latents[self.edges[found.refuted].T]))
        threshold = -1.0 if found.threshold is None else found.threshold
        return ProbedCertificate(self._score, threshold, self._shortest, refuted, self._same_edge)

    def plan(self) -> Plan:
        settings, budget = self._settings, self._data.grounding.probes_left
        certificate = self.certificate(self._data.grounding, self._data.rng)
        if certificate.threshold < 0:
            warnings.warn(
                f"afscq-probed abstains: {budget} probes showed no threshold to accept a false_share of at "
                f"most {settings.false_share}. It certifies no edge, and follows the logged steps.",
                GraphWarning,
                stacklevel=2,
            )
        return self.afscq.plan_with(certificate)

    def applicable(self) -> dict[str, bool]:
        own = dict.fromkeys(("false_share", "confidence", "horizon", "concentration"), True)
        own |= {"threshold": False, "delta": False}
        return self.afscq.applicable() | own | {"spacing": isinstance(self.afscq, GraphPlanner)}


class ProbedAFSCQ(PlanningAgent[ProbedSettings]):
    name = "afscq-probed"
    defaults = ProbedSettings()
    probes_wanted = 500

    def planner(self, data: PlanningData) -> ProbingPlanner:
        return ProbingPlanner(self.settings, data)

    def report(self) -> dict[str, float]:
        settings = self.settings
        certificate = cast(GraphPlan | NetworkPlan, self.fitted.plan).graph.certificate
        assert isinstance(certificate, ProbedCertificate)
        abstained = certificate.threshold < 0
        bound = plan_success_bound(settings.false_share, settings.horizon, settings.concentration)
        return super().report() | {
            "abstained": abstained,
            "refuted_edges": len(certificate.refuted),
            "plan_success_bound": 0.0 if abstained else bound,
        }
