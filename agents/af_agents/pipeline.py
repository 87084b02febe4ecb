"""Builds each stage of the AF-SCQ pipeline that the settings name."""

from functools import cached_property

import numpy as np

from af_agents.action_models import InverseModel, PredictedMiss
from af_agents.action_spaces import actions_of
from af_agents.graph_plan import GraphPlan
from af_agents.inference import Inference
from af_agents.latent import Transitions
from af_agents.planner import AnyPlan, needs_proposer
from af_agents.proposing.critic import fit_critic, preferences
from af_agents.proposing.direct import fit_direct
from af_agents.proposing.focus import focus_weights
from af_agents.proposing.plan import Policy, ProposingPlan
from af_agents.proposing.proposer import Proposer
from af_agents.proposing.successors import SuccessorGraph
from af_agents.settings import PipelineSettings
from af_agents.stages.actuate import Actuator, ControlDecoder, RidgeDecoder, Ungrounded, required_labels
from af_agents.stages.certify import Certificate, Length, Score, Witness, conformal_threshold
from af_agents.stages.graph import Graph
from af_agents.stages.latent_control import LatentControl
from af_agents.stages.neural_critic import NeuralCritic
from af_agents.stages.retrieve import Nodes
from af_agents.stages.value import Critic, exact_critic, myopic_critic
from af_datasets.types import ActionFreeData, Array, Grounding


class Pipeline:
    def __init__(
        self,
        settings: PipelineSettings,
        data: ActionFreeData,
        grounding: Grounding,
        transitions: Transitions,
        nodes: Nodes,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._data, self._grounding = settings, data, grounding
        self._transitions, self._nodes = transitions, nodes
        self._training, self._held_out = transitions.split(settings.held_out, rng)
        self._proposing = needs_proposer(settings, nodes)
        self.actuator = self._actuator()

    @cached_property
    def _latent_control(self) -> LatentControl:
        return LatentControl.fit(self._training, self._settings)

    @cached_property
    def _inference(self) -> Inference:
        labels, actions = required_labels(self._grounding), actions_of(self._grounding.action_space)
        return Inference.fit(self._transitions, self._data.demonstrator_ids, labels, actions, self._settings)

    def _actuator(self) -> Actuator:
        transitions, grounding, kind = self._transitions, self._grounding, self._settings.actuator
        if not grounding.has_action_space:
            return Ungrounded()
        if kind == "controller":
            return RidgeDecoder.from_controller(transitions, self._data, grounding)
        if kind == "latent-control":
            return ControlDecoder.fit(self._latent_control, transitions, grounding)
        if kind == "ridge" or (kind == "auto" and not self._proposing):
            return RidgeDecoder.from_labels(transitions, grounding)
        return self._inference.inverse

    def score(self) -> Score | None:
        kind, training = self._settings.certificate, self._training
        if kind == "auto":
            # Among sparse states, every candidate has a witness as near as a logged step's.
            kind = "cycle" if self._proposing and isinstance(self.actuator, InverseModel) else "witness"
        match kind:
            case "witness":
                return Witness.of(self._transitions)
            case "cycle":
                inferred = self._inference.inverse.vectors(training.sources, training.targets)
                return PredictedMiss.fit(
                    training, inferred, self._inference.inverse, 1, self._settings.model_steps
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
        return score(self._held_out.sources, self._held_out.targets)

    def certificate(self) -> Certificate | None:
        settings, score = self._settings, self.score()
        if score is None:
            return None
        if settings.threshold is not None:
            return Certificate(score, settings.threshold * self._transitions.step)
        return Certificate(score, conformal_threshold(self.held_out_scores(score), settings.delta))

    def graph(self, certificate: Certificate | None) -> Graph | SuccessorGraph:
        if self._proposing:
            return SuccessorGraph.of(self._transitions, self._settings.neighbours, certificate)
        return Graph(self._nodes, self._settings.k, certificate)

    def plan(self, graph: Graph | SuccessorGraph) -> AnyPlan:
        settings, transitions, actuator = self._settings, self._transitions, self.actuator
        if isinstance(graph, Graph):
            snap, restless = settings.deployment == "snap", settings.choice == "restless"
            return GraphPlan(graph, self._critic(graph), actuator, snap, restless)
        critic = fit_critic(
            graph, transitions, settings, 0.0 if settings.value == "myopic" else settings.discount
        )
        weights = graph.shares(settings.stitching) * preferences(critic.advantages, settings.temperature)
        weights *= focus_weights(self._data, settings.focus)[graph.edges[1]]
        inference = self._inference if isinstance(actuator, InverseModel) else None
        if inference and settings.policy == "direct":
            policy: Policy = fit_direct(graph, transitions, weights, inference, settings)
        else:
            policy = Proposer.fit(graph, transitions, weights, actuator, settings)
        return ProposingPlan(graph, actuator, policy, inference.corrector if inference else None)

    def _critic(self, graph: Graph) -> Critic:
        match self._settings.value:
            case "exact":
                return exact_critic(graph, self._transitions, self._settings.discount)
            case "neural":
                return NeuralCritic.fit(graph, self._transitions, self._settings)
            case "myopic":
                return myopic_critic(graph, self._transitions)
