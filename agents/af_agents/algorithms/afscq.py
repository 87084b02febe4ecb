"""`afscq`: state-constrained Q-learning without actions, on the edges that a certificate accepts.

`Planner.fit` encodes the observations and thins them to nodes. `Pipeline` then builds the stages that the
settings name: it certifies the retrieved edges, values them, selects among them and actuates.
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
from af_agents.dynamics.latent_control import LatentControl
from af_agents.planning.agent import AnyPlan, Planner, embed, uses_network_planner
from af_agents.planning.graph.neural_critic import NeuralCritic
from af_agents.planning.graph.plan import GraphPlan
from af_agents.planning.graph.value_iteration import Critic, exact_critic, myopic_critic
from af_agents.planning.network.critic import edge_weights, fit_critic
from af_agents.planning.network.plan import NetworkPlan
from af_agents.planning.network.policy import fit_direct
from af_agents.planning.network.proposer import Proposer
from af_agents.planning.settings import GraphSettings
from af_agents.reachability.certificates import Certificate, Length, Score, Witness, conformal_threshold
from af_agents.reachability.graph import Graph
from af_agents.reachability.nodes import Nodes
from af_agents.reachability.successor_graph import SuccessorGraph
from af_agents.training.context import seeded
from af_agents.training.policies import Policy
from af_datasets.types import ActionFreeData, Array, Grounding


class AFSCQSettings(GraphSettings, PseudoLabelSettings):
    certificate: Literal["auto", "witness", "cycle", "residual", "length", "none"] = "auto"
    delta: float = Field(default=0.3, gt=0, lt=1)
    threshold: float | None = Field(default=None, ge=0)
    held_out: float = Field(default=0.2, gt=0, lt=1)
    quantile: float = Field(default=0.1, ge=0, le=1)
    control_size: int = Field(default=2, ge=1)
    value: Literal["exact", "neural", "myopic"] = "exact"
    actuator: Literal["auto", "ridge", "inverse", "latent-control", "controller"] = "auto"
    policy: Literal["direct", "proposer"] = "direct"
    anchor: float = Field(default=0.03, ge=0)


class AFSCQ(Planner[AFSCQSettings]):
    name = "afscq"
    defaults = AFSCQSettings()

    def plan(
        self,
        data: ActionFreeData,
        grounding: Grounding,
        transitions: Transitions,
        nodes: Nodes,
        rng: np.random.Generator,
    ) -> AnyPlan:
        pipeline = Pipeline(self.settings, data, grounding, transitions, nodes, rng)
        return pipeline.plan(pipeline.graph(pipeline.certificate()))


class Pipeline:
    def __init__(
        self,
        settings: AFSCQSettings,
        data: ActionFreeData,
        grounding: Grounding,
        transitions: Transitions,
        nodes: Nodes,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._data, self._grounding = settings, data, grounding
        self._transitions, self._nodes = transitions, nodes
        self._training, self._held_out = transitions.split(settings.held_out, rng)
        self._with_networks = uses_network_planner(settings, nodes)
        self.actuator = self._actuator()

    def score(self) -> Score | None:
        """How implausible an edge is."""
        kind, training = self._settings.certificate, self._training
        if kind == "auto":
            # Among sparse states, every candidate has a witness as near as a logged step's.
            kind = "cycle" if self._with_networks and isinstance(self.actuator, InverseModel) else "witness"
        match kind:
            case "witness":
                return Witness.of(self._transitions)
            case "cycle":
                inferred = self._pseudo_labels.inverse.vectors(training.states, training.next_states)
                return ForwardModels.fit(
                    training, inferred, self._pseudo_labels.inverse, 1, self._settings.model_steps
                )
            case "residual":
                return self._latent_control
            case "length":
                return Length()
            case "none":
                return None

    def held_out_scores(self, score: Score) -> Array:
        if isinstance(score, Witness):
            # More witnesses only lower scores, so the bound survives adding the held-out ones afterwards.
            return Witness.of(self._training).as_if_new(self._held_out)
        return score(self._held_out.states, self._held_out.next_states)

    def certificate(self) -> Certificate | None:
        """Accepts scores up to the 1 - delta quantile of the held-out transitions'."""
        settings, score = self._settings, self.score()
        if score is None:
            return None
        if settings.threshold is not None:
            return Certificate(score, settings.threshold * self._transitions.step)
        return Certificate(score, conformal_threshold(self.held_out_scores(score), settings.delta))

    def graph(self, certificate: Certificate | None) -> Graph | SuccessorGraph:
        """Each state's nearest candidates, less those that the certificate rejects."""
        if self._with_networks:
            return SuccessorGraph.of(self._transitions, self._settings.neighbours, certificate)
        return Graph(self._nodes, self._settings.k, certificate)

    def plan(self, graph: Graph | SuccessorGraph) -> AnyPlan:
        return self._graph_plan(graph) if isinstance(graph, Graph) else self._network_plan(graph)

    def _graph_plan(self, graph: Graph) -> GraphPlan:
        """Q(s, s') = r(s, s') + discount max Q(s', s''), over accepted edges. The policy aims at the best."""
        settings, transitions = self._settings, self._transitions
        match settings.value:
            case "exact":
                critic: Critic = exact_critic(graph, transitions, settings.discount)
            case "neural":
                critic = NeuralCritic.fit(graph, transitions, settings)
            case "myopic":
                critic = myopic_critic(graph, transitions)
        return GraphPlan(
            graph, critic, self.actuator, settings.deployment == "snap", settings.choice == "restless"
        )

    def _network_plan(self, graph: SuccessorGraph) -> NetworkPlan:
        """V(s) is an upper expectile of its edges' returns. The policy clones edges by their advantage."""
        settings, transitions, actuator = self._settings, self._transitions, self.actuator
        critic = fit_critic(
            graph, transitions, settings, 0.0 if settings.value == "myopic" else settings.discount
        )
        weights = edge_weights(graph, critic, self._data, settings)
        pseudo_labels = self._pseudo_labels if isinstance(actuator, InverseModel) else None
        if pseudo_labels and settings.policy == "direct":
            policy: Policy = fit_direct(graph, transitions, weights, pseudo_labels, settings)
        else:
            policy = Proposer.fit(graph, transitions, weights, actuator, settings, settings.anchor)
        return NetworkPlan(graph, actuator, policy, pseudo_labels.corrector if pseudo_labels else None)

    def _actuator(self) -> Actuator:
        """From a state and the chosen next state to a real action."""
        transitions, grounding, kind = self._transitions, self._grounding, self._settings.actuator
        if not grounding.has_action_space:
            return Ungrounded()
        if kind == "controller":
            return RidgeDecoder.from_controller(transitions, self._data, grounding)
        if kind == "latent-control":
            return ControlDecoder.fit(self._latent_control, transitions, grounding)
        if kind == "ridge" or (kind == "auto" and not self._with_networks):
            return RidgeDecoder.from_labels(transitions, grounding)
        return self._pseudo_labels.inverse

    @cached_property
    def _latent_control(self) -> LatentControl:
        settings = self._settings
        return LatentControl.fit(
            self._training, settings.control_size, settings.ensemble, settings.quantile, settings.model_steps
        )

    @cached_property
    def _pseudo_labels(self) -> PseudoLabels:
        labels, actions = required_labels(self._grounding), actions_of(self._grounding.action_space)
        return PseudoLabels.fit(
            self._transitions, self._data.demonstrator_ids, labels, actions, self._settings
        )


def graph_report(data: ActionFreeData, settings: AFSCQSettings, seed: int) -> dict[str, float]:
    """The shape of the graph that the pipeline would plan on. It needs no rewards and no grounding."""
    with seeded(seed) as rng:
        _, transitions, nodes = embed(data, settings, seed, rng)
        pipeline = Pipeline(settings, data, Grounding.absent(data), transitions, nodes, rng)
        return pipeline.graph(pipeline.certificate()).summary()
