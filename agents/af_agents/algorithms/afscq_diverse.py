"""`afscq-diverse`: both papers in one method. Demonstrator diversity says what is a choice, where it can.

Where it cannot, the certificate of `afscq` does.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from af_agents.algorithms.afscq import AFSCQSettings, Pipeline
from af_agents.common.action_spaces import DiscreteActions, actions_of
from af_agents.common.checkpoint import storable
from af_agents.common.diversity import differ_by_site, diversity
from af_agents.common.transitions import Transitions, distinct_rows
from af_agents.dynamics.decoders import RidgeDecoder
from af_agents.encoders.encode import Encoder, encoded
from af_agents.errors import NotIdentifiableWarning
from af_agents.identify.alignment import align, anchor, named_by_moves, prefers_naming
from af_agents.identify.sites import SurveySettings, survey
from af_agents.planning.agent import AnyPlan, Planner
from af_agents.planning.graph.tabular import TablePlan, certified_weights, outcome_weights
from af_agents.planning.network.critic import EdgeValues
from af_agents.planning.network.plan import NetworkPlan
from af_agents.planning.network.switching import SwitchingSettings, switching_weights
from af_agents.reachability.graph import Graph
from af_agents.reachability.successor_graph import SuccessorGraph
from af_datasets.types import ActionFreeData, Array, Grounding


class DiverseSettings(SurveySettings, AFSCQSettings, SwitchingSettings):
    spacing: float = Field(default=0.5, ge=0)
    delta: float | None = Field(default=0.3, gt=0, lt=1)  # its nodes are sparser, and have no edges to spare
    prior: float = Field(default=16.0, ge=0)


class DiversePipeline(Pipeline):
    _settings: DiverseSettings

    def plan(self, graph: Graph | SuccessorGraph) -> AnyPlan:
        self._findings: dict[str, float] = {}
        plan = super().plan(graph)
        return replace(plan, findings=self._findings) if isinstance(plan, NetworkPlan) else plan

    def edge_weights(self, graph: SuccessorGraph, critic: EdgeValues) -> Array:
        """Where nobody is good everywhere, each state follows whoever does best there."""
        weights, self._findings = switching_weights(
            graph, critic, self._data, self._transitions, self._settings, self._rng
        )
        return weights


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


class DiverseAFSCQ(Planner[DiverseSettings]):
    name = "afscq-diverse"
    defaults = DiverseSettings()

    def fit_encoder(self, data: ActionFreeData, grounding: Grounding, seed: int) -> tuple[Encoder, Array]:
        settings = self.settings
        if settings.encoder == "auto" and data.observations.ndim == 4 and data.frame_stack == 1:
            settings = settings.model_copy(update={"encoder": "demonstrator"})
        return encoded(data, settings, seed, grounding)

    def plan(
        self, data: ActionFreeData, grounding: Grounding, transitions: Transitions, rng: np.random.Generator
    ) -> AnyPlan:
        actions = actions_of(grounding.action_space)
        pipeline = DiversePipeline(self.settings, data, grounding, transitions, rng)
        if isinstance(actions, DiscreteActions) and not pipeline.retrieval.with_networks:
            return self._identified(pipeline, data, grounding, transitions, actions, rng)
        if not diversity(transitions, data.demonstrator_ids).any():
            _warn_of_no_signal()
        return pipeline.plan(pipeline.graph(pipeline.certificate()))

    def _identified(
        self,
        pipeline: Pipeline,
        data: ActionFreeData,
        grounding: Grounding,
        transitions: Transitions,
        actions: DiscreteActions,
        rng: np.random.Generator,
    ) -> IdentifiedPlan:
        settings, nodes = self.settings, pipeline.retrieval.nodes
        decoder, labels = RidgeDecoder.from_labels(transitions, grounding), grounding.labels

        # Factorise each site's next-state distributions into kernels and the demonstrators' policies.
        surveyed = survey(transitions, data.demonstrator_ids, actions.count, settings, rng)

        # Align the latent actions from site to site, and anchor them to the real ones with the labels.
        alignment, taken = align(surveyed, transitions, actions.count), actions.to_vectors(labels.actions)
        guesses = np.eye(actions.count)[decoder.vectors(transitions.states, transitions.moves).argmax(axis=1)]
        shares, differs = anchor(alignment, labels.transitions, taken, guesses), alignment.components >= 0
        moved = np.asarray(transitions.moves.any(axis=1))
        named = named_by_moves(surveyed, guesses, moved)
        if prefers_naming(named, shares, guesses, moved, labels.transitions, taken, surveyed.finite):
            shares = named
        identified = differs | surveyed.is_well_attended(actions.count)
        if not differ_by_site(transitions, data.demonstrator_ids, surveyed.site_of, rng):
            _warn_of_no_signal()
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
        if not identified.all():
            graph = pipeline.graph(pipeline.certificate())
            assert isinstance(graph, Graph)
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

    def latent_actions(self) -> Array | None:
        plan = self.fitted.plan
        return plan.shares if isinstance(plan, IdentifiedPlan) else None


def with_labelled_steps(shares: Array, transitions: Transitions, labelled: Array, taken: Array) -> Array:
    """The actions that the labels show for the very same step, with the inferred shares as one more."""
    same = distinct_rows(np.hstack([transitions.states, transitions.next_states]))[1]
    counts = np.zeros((same.max() + 1, taken.shape[1]))
    np.add.at(counts, same[labelled], taken)
    return (shares + counts[same]) / (1 + counts[same].sum(axis=1, keepdims=True))


def labels_refute(shares: Array, guesses: Array, taken: Array, significance: float) -> bool:
    """Whether every labelled move was its action's typical one, and the kernels make that too unlikely."""
    return bool((guesses == taken).all() and (shares * taken).sum(axis=1).prod() < significance)


def _warn_of_no_signal() -> None:
    warnings.warn(
        "The demonstrator ids carry no signal, so afscq-diverse cannot tell a choice from luck. It relies on "
        "the certificate, as afscq does.",
        NotIdentifiableWarning,
        stacklevel=2,
    )
