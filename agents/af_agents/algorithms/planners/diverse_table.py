"""`afscq-diverse` for discrete actions on a graph: the demonstrators' differences tell choice from luck.

Where they show nothing, the certificate of `afscq`'s graph planner decides.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from af_agents.algorithms.planners.afscq_graph import GraphPlanner, GraphSettings
from af_agents.common.action_spaces import DiscreteActions
from af_agents.common.baseline import applying
from af_agents.common.checkpoint import storable
from af_agents.common.diversity import differ_by_site
from af_agents.common.transitions import Transitions, distinct_rows
from af_agents.dynamics.decoders import RidgeDecoder
from af_agents.errors import NotIdentifiableWarning
from af_agents.identify.alignment import align, anchor, named_by_moves, prefers_naming
from af_agents.identify.sites import SurveySettings, survey
from af_agents.planning.graph.tabular import TablePlan, certified_weights, outcome_weights
from af_agents.planning.planner import PlanningData
from af_datasets.types import Array


class IdentifyingSettings(GraphSettings, SurveySettings):
    prior: float = Field(default=16.0, ge=0)


@storable
@dataclass(frozen=True)
class IdentifiedPlan(TablePlan):
    shares: Array  # (transition, action)
    no_choice: float  # the share of transitions at sites where diversity shows no choice
    unanchored: float  # and in components without a label

    def summary(self) -> dict[str, float]:
        return super().summary() | {
            "share_without_choice": self.no_choice,
            "share_unanchored": self.unanchored,
        }


class IdentifyingPlanner(GraphPlanner):
    settings: IdentifyingSettings

    def __init__(self, settings: IdentifyingSettings, data: PlanningData, actions: DiscreteActions) -> None:
        super().__init__(settings, data)
        self.actions = actions

    def plan(self) -> IdentifiedPlan:
        settings, actions, nodes, rng = self.settings, self.actions, self.retrieval.nodes, self.data.rng
        transitions, grounding = self.data.transitions, self.data.grounding
        who = self.data.dataset.demonstrator_ids
        decoder, labels = RidgeDecoder.from_labels(transitions, grounding), grounding.labels

        # Factorise each site's next-state distributions into kernels and the demonstrators' policies.
        surveyed = survey(transitions, who, actions.count, settings, rng)

        # Align the latent actions from site to site, and anchor them to the real ones with the labels.
        alignment, taken = align(surveyed, transitions, actions.count), actions.to_vectors(labels.actions)
        guesses = np.eye(actions.count)[decoder.vectors(transitions.states, transitions.moves).argmax(axis=1)]
        shares, differs = anchor(alignment, labels.transitions, taken, guesses), alignment.components >= 0
        moved = np.asarray(transitions.moves.any(axis=1))
        named = named_by_moves(surveyed, guesses, moved)
        if prefers_naming(named, shares, guesses, moved, labels.transitions, taken, surveyed.finite):
            shares = named
        identified = differs | surveyed.is_well_attended(actions.count)
        if not differ_by_site(transitions, who, surveyed.site_of, rng):
            warn_of_no_signal()
            identified[:] = False

        # Demonstrators who are not scattered give kernels with more chance in them than the world has.
        # Only lotteries are tested: beside a sure action, a mixed one is what few visits leave unresolved.
        tested = (differs & moved & ~surveyed.has_sure_action())[labels.transitions]
        at = labels.transitions[tested]
        if labels_refute(shares[at], guesses[at], taken[tested], settings.significance):
            identified[:] = False

        # Elsewhere a move counts as chosen, as for afscq, and so does any edge that the certificate accepts.
        shares[~identified] = guesses[~identified]
        counted = with_labelled_steps(shares, transitions, labels.transitions, taken)
        # Kernels identified on a region hold for its states. One finite state says nothing of another.
        weights = outcome_weights(nodes, transitions, counted, 0 if surveyed.finite else settings.prior, rng)
        self._certifies = not identified.all()
        if self._certifies:
            graph = self.graph(self.certificate())
            votes = np.bincount(nodes.snap(transitions.states), np.where(identified, -1, 1), len(nodes))
            weights += certified_weights(graph, votes > 0, weights, decoder)

        # Plan by backing up expectations under all those kernels.
        plan = TablePlan.solve(nodes, weights, transitions, actions, settings.discount, decoder)
        unanchored = differs & ~np.isin(alignment.components, alignment.components[labels.transitions])
        return IdentifiedPlan(
            **vars(plan),
            shares=shares,
            no_choice=float(1 - (differs & identified).mean()),
            unanchored=float(unanchored.mean()),
        )

    def applicable(self) -> dict[str, bool]:
        certifies, momentum, finite = self._certifies, self.data.choice.momentum, self.data.transitions.finite
        stages = self.stages_applicable(certifies, actuates=False)
        return stages | {
            **applying(SurveySettings, region_size=not finite),
            "prior": not finite,
            "discount": True,
            "max_nodes": True,
            "spacing": not momentum,
            "model_steps": stages["model_steps"] or momentum,
            "k": certifies,
            "max_candidates": certifies,
        }


def with_labelled_steps(shares: Array, transitions: Transitions, labelled: Array, taken: Array) -> Array:
    """The actions that the labels show for the very same step, with the inferred shares as one more."""
    same = distinct_rows(np.hstack([transitions.states, transitions.next_states]))[1]
    counts = np.zeros((same.max() + 1, taken.shape[1]))
    np.add.at(counts, same[labelled], taken)
    return (shares + counts[same]) / (1 + counts[same].sum(axis=1, keepdims=True))


def labels_refute(shares: Array, guesses: Array, taken: Array, significance: float) -> bool:
    """Whether every labelled move was its action's typical one, and the kernels make that too unlikely."""
    return bool((guesses == taken).all() and (shares * taken).sum(axis=1).prod() < significance)


def warn_of_no_signal() -> None:
    warnings.warn(
        "The demonstrator ids carry no signal, so afscq-diverse cannot tell a choice from luck. It relies on "
        "the certificate, as afscq does.",
        NotIdentifiableWarning,
        stacklevel=2,
    )
