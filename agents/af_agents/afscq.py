"""The AF-SCQ family: one pipeline, whose members differ only in their default settings."""

import functools

import numpy as np

from af_agents.graph_plan import GraphPlan
from af_agents.latent import Transitions
from af_agents.planner import Plan, Planner
from af_agents.settings import PipelineSettings
from af_agents.stages.actuate import Actuator, ControlDecoder, RidgeDecoder
from af_agents.stages.certify import Certificate, Length, calibrated, witness_certificate
from af_agents.stages.graph import Graph
from af_agents.stages.latent_control import LatentControl
from af_agents.stages.neural_critic import NeuralCritic
from af_agents.stages.retrieve import Nodes
from af_agents.stages.value import Critic, exact_critic, myopic_critic
from af_datasets.types import ActionFreeData, Grounding


class AFSCQ(Planner[PipelineSettings]):
    name = "afscq"
    defaults = PipelineSettings()

    def _plan(
        self,
        data: ActionFreeData,
        grounding: Grounding,
        transitions: Transitions,
        nodes: Nodes,
        rng: np.random.Generator,
    ) -> Plan:
        settings = self.settings
        training, held_out = transitions.split(settings.held_out, rng)
        latent_control = functools.cache(lambda: LatentControl.fit(training, settings))

        actuator: Actuator
        match settings.actuator:
            case "ridge":
                actuator = RidgeDecoder.from_labels(transitions, grounding)
            case "controller":
                actuator = RidgeDecoder.from_controller(transitions, data, grounding)
            case "latent-control":
                actuator = ControlDecoder.fit(latent_control(), transitions, grounding)

        certificate: Certificate | None
        match settings.certificate:
            case "witness":
                certificate = witness_certificate(transitions, training, held_out, settings.delta)
            case "residual":
                certificate = calibrated(latent_control(), held_out, settings.delta)
            case "length":
                certificate = calibrated(Length(), held_out, settings.delta)
            case "none":
                certificate = None
        graph = Graph(nodes, settings.k, certificate)

        critic: Critic
        match settings.value:
            case "exact":
                critic = exact_critic(graph, transitions, settings.discount)
            case "neural":
                critic = NeuralCritic.fit(graph, transitions, settings)
            case "myopic":
                critic = myopic_critic(graph, transitions)
        return GraphPlan(
            graph, critic, actuator, settings.deployment == "snap", settings.choice == "restless"
        )


class PaperAFSCQ(AFSCQ):
    """The six steps of the paper's section 5."""

    name = "afscq-paper"
    defaults = PipelineSettings(
        encoder="contrastive",
        certificate="residual",
        delta=0.1,
        ensemble=5,
        k=64,
        discount=0.9,
        value="neural",
        choice="greedy",
        actuator="latent-control",
    )


class NoCert(AFSCQ):
    """Believes every retrieved candidate."""

    name = "nocert"
    defaults = PipelineSettings(certificate="none")


class NearestNeighbour(AFSCQ):
    """Aims at the candidate whose neighbours earned most, and looks no further ahead."""

    name = "nn"
    defaults = PipelineSettings(certificate="none", value="myopic")
