"""`afscq`: state-constrained Q-learning without actions, on the edges that a certificate accepts.

`Planner.fit` encodes the observations. `Pipeline` then builds the stages that the settings name:
it certifies the retrieved edges, values them, selects among them and actuates.
"""

from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from af_agents.common.action_spaces import actions_of
from af_agents.common.baseline import required_labels
from af_agents.common.transitions import Transitions
from af_agents.dynamics.decoders import Actuator, ControlDecoder, RidgeDecoder, Ungrounded
from af_agents.dynamics.forward_model import ForwardModels
from af_agents.dynamics.inverse_model import InverseModel, PseudoLabels, PseudoLabelSettings
from af_agents.dynamics.latent_control import LatentControl, control_size_for
from af_agents.encoders.encode import encoded
from af_agents.errors import warn_unused
from af_agents.planning.agent import AnyPlan, Planner
from af_agents.planning.graph.neural_critic import NeuralCritic
from af_agents.planning.graph.plan import GraphPlan
from af_agents.planning.graph.value_iteration import Critic, exact_critic, myopic_critic
from af_agents.planning.network.critic import EdgeValues, edge_weights, fit_critic
from af_agents.planning.network.plan import NetworkPlan
from af_agents.planning.network.policy import fit_direct
from af_agents.planning.network.proposer import Proposer
from af_agents.planning.retrieval import Retrieval
from af_agents.planning.settings import ENSEMBLE, GraphSettings
from af_agents.reachability.certificates import Certificate, Length, Score, Witness, conformal_threshold
from af_agents.reachability.graph import Graph
from af_agents.reachability.successor_graph import SuccessorGraph
from af_agents.training.context import seeded
from af_agents.training.policies import Policy
from af_datasets.types import ActionFreeData, Array, Grounding

_DELTA = 0.3
_WITNESS_DELTA = 0.6  # a graph has true edges to spare, and one false edge can undo its plan


class AFSCQSettings(GraphSettings, PseudoLabelSettings):
    certificate: Literal["auto", "witness", "cycle", "residual", "length", "none"] = "auto"
    delta: float | None = Field(default=None, gt=0, lt=1)
    threshold: float | None = Field(default=None, ge=0)
    held_out: float = Field(default=0.2, gt=0, lt=1)
    quantile: float = Field(default=0.1, ge=0, le=1)
    control_size: int | None = Field(default=None, ge=1)
    witnesses: int = Field(default=3, ge=1)
    value: Literal["auto", "exact", "neural", "myopic"] = "auto"
    actuator: Literal["auto", "ridge", "inverse", "latent-control", "controller"] = "auto"
    policy: Literal["direct", "proposer"] = "direct"
    anchor: float = Field(default=0.03, ge=0)


class AFSCQ(Planner[AFSCQSettings]):
    name = "afscq"
    defaults = AFSCQSettings()

    def plan(
        self, data: ActionFreeData, grounding: Grounding, transitions: Transitions, rng: np.random.Generator
    ) -> AnyPlan:
        pipeline = Pipeline(self.settings, data, grounding, transitions, rng)
        return pipeline.plan(pipeline.graph(pipeline.certificate()))


class Pipeline:
    def __init__(
        self,
        settings: AFSCQSettings,
        data: ActionFreeData,
        grounding: Grounding,
        transitions: Transitions,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._data, self._grounding, self._rng = settings, data, grounding, rng
        self.retrieval = Retrieval(settings, data, transitions, rng)
        self._with_networks = self.retrieval.with_networks
        self._logged, self._transitions = transitions, self.retrieval.transitions

    def score(self) -> Score | None:
        """How implausible an edge is."""
        settings, kind = self._settings, self._settings.certificate
        if kind == "auto":
            # Among sparse states, every candidate has a witness as near as a logged step's.
            kind = "cycle" if self._with_networks and isinstance(self.actuator, InverseModel) else "witness"
        match kind:
            case "witness":
                return self._witness(self._transitions)
            case "cycle":
                training, inverse = self._split[0], self._pseudo_labels.inverse
                inferred = inverse.vectors(training.states, training.next_states)
                return ForwardModels.fit(
                    training, inferred, inverse, settings.ensemble or 1, settings.steps_of_a_model
                )
            case "residual":
                return self._latent_control
            case "length":
                return Length()
            case "none":
                return None

    def held_out_scores(self, score: Score) -> Array:
        training, held_out = self._split
        if isinstance(score, Witness):
            # More witnesses only lower scores, so the bound survives adding the held-out ones afterwards.
            return self._witness(training).as_if_new(held_out)
        return score(held_out.states, held_out.next_states)

    def certificate(self) -> Certificate | None:
        """Accepts scores up to the 1 - delta quantile of the held-out transitions'."""
        settings, score = self._settings, self.score()
        if score is None:
            return None
        if settings.threshold is None:
            delta = settings.delta or (_WITNESS_DELTA if isinstance(score, Witness) else _DELTA)
            return Certificate(score, conformal_threshold(self.held_out_scores(score), delta))
        # The cycle's misses are shares of the one-step range, and the other scores are distances.
        unit = 1.0 if isinstance(score, ForwardModels) else self._transitions.step
        return Certificate(score, settings.threshold * unit)

    def graph(self, certificate: Certificate | None) -> Graph | SuccessorGraph:
        """Each state's nearest candidates, less those that the certificate rejects."""
        return self.retrieval.graph(certificate)

    def plan(self, graph: Graph | SuccessorGraph) -> AnyPlan:
        return self._graph_plan(graph) if isinstance(graph, Graph) else self._network_plan(graph)

    def _graph_plan(self, graph: Graph) -> GraphPlan:
        """Q(s, s') = r(s, s') + discount max Q(s', s''), over accepted edges. The policy aims at the best."""
        settings, transitions = self._settings, self._transitions
        match settings.value:
            case "neural" if len(graph.edges[0]):  # without edges, there is nothing to regress on
                critic: Critic = NeuralCritic.fit(graph, transitions, settings)
            case "myopic":
                critic = myopic_critic(graph, transitions)
            case _:
                critic = exact_critic(graph, transitions, settings.discount)
        return GraphPlan(
            graph, critic, self.actuator, settings.deployment == "snap", settings.choice == "restless"
        )

    def _network_plan(self, graph: SuccessorGraph) -> NetworkPlan:
        """V(s) is an upper expectile of its edges' returns. The policy clones edges by their advantage."""
        settings, transitions, actuator = self._settings, self._transitions, self.actuator
        if settings.value in ("exact", "neural"):
            warn_unused("value", settings.value, "the network planner has one critic, which is an expectile")
        critic = fit_critic(
            graph, transitions, settings, 0.0 if settings.value == "myopic" else settings.discount
        )
        weights = self.edge_weights(graph, critic)
        pseudo_labels = self._pseudo_labels if isinstance(actuator, InverseModel) else None
        if pseudo_labels and settings.policy == "direct":
            policy: Policy = fit_direct(graph, transitions, weights, pseudo_labels, settings)
        else:
            policy = Proposer.fit(graph, transitions, weights, actuator, settings, settings.anchor)
        return NetworkPlan(graph, actuator, policy, pseudo_labels.corrector if pseudo_labels else None)

    def edge_weights(self, graph: SuccessorGraph, critic: EdgeValues) -> Array:
        return edge_weights(graph, critic, self._data, self._settings)

    @cached_property
    def actuator(self) -> Actuator:
        """From a state and the chosen next state to a real action."""
        transitions, grounding, kind = self._logged, self._grounding, self._settings.actuator
        if not grounding.has_action_space:
            return Ungrounded()
        if kind == "controller":
            return RidgeDecoder.from_controller(transitions, self._data, grounding)
        if kind == "latent-control":
            return ControlDecoder.fit(self._latent_control, transitions, grounding)
        if kind == "ridge" or (kind == "auto" and not self._with_networks):
            return RidgeDecoder.from_labels(transitions, grounding, self.retrieval.believable)
        return self._pseudo_labels.inverse

    def _witness(self, logged: Transitions) -> Witness:
        # Where states repeat exactly, there is no noise for a second witness to guard against.
        return Witness.of(logged, 1 if self._transitions.finite else self._settings.witnesses)

    @cached_property
    def _split(self) -> tuple[Transitions, Transitions]:
        return self._transitions.split(self._settings.held_out, self._rng)

    @cached_property
    def _latent_control(self) -> LatentControl:
        settings, members = self._settings, self._settings.ensemble or ENSEMBLE
        size = settings.control_size or control_size_for(self._grounding)
        return LatentControl.fit(self._split[0], size, members, settings.quantile, settings.steps_of_a_model)

    @cached_property
    def _pseudo_labels(self) -> PseudoLabels:
        labels, actions = required_labels(self._grounding), actions_of(self._grounding.action_space)
        return PseudoLabels.fit(self._logged, self._data.demonstrator_ids, labels, actions, self._settings)


def graph_report(data: ActionFreeData, settings: AFSCQSettings, seed: int) -> dict[str, float]:
    """The shape of the graph that the pipeline would plan on. It needs no rewards and no grounding."""
    data = data.observed
    transitions = Transitions.of(data, encoded(data, settings, seed)[1])
    with seeded(seed) as rng:
        pipeline = Pipeline(settings, data, Grounding.absent(data), transitions, rng)
        summary = pipeline.graph(pipeline.certificate()).summary()
    return {"network_planner": int(pipeline.retrieval.with_networks), **summary}
