"""The AF-SCQ family: one pipeline, whose members differ only in their default settings."""

import functools
from collections.abc import Callable

import numpy as np

from af_agents.graph_plan import GraphPlan
from af_agents.latent import Transitions
from af_agents.networks import seeded
from af_agents.planner import Plan, Planner, embed
from af_agents.settings import PipelineSettings
from af_agents.stages.actuate import Actuator, ControlDecoder, RidgeDecoder, Ungrounded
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
        actuator = _actuator(settings, data, grounding, transitions, latent_control)
        certificate = _certificate(settings, transitions, training, held_out, latent_control)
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


def certified_graph(data: ActionFreeData, settings: PipelineSettings, seed: int) -> Graph:
    """The graph that the pipeline would plan on. It needs no rewards and no grounding."""
    with seeded(seed) as rng:
        _, transitions, nodes = embed(data, settings, rng)
        training, held_out = transitions.split(settings.held_out, rng)
        latent_control = functools.partial(LatentControl.fit, training, settings)
        return Graph(
            nodes, settings.k, _certificate(settings, transitions, training, held_out, latent_control)
        )


def _certificate(
    settings: PipelineSettings,
    transitions: Transitions,
    training: Transitions,
    held_out: Transitions,
    latent_control: Callable[[], LatentControl],
) -> Certificate | None:
    match settings.certificate:
        case "witness":
            return witness_certificate(transitions, training, held_out, settings.delta)
        case "residual":
            return calibrated(latent_control(), held_out, settings.delta)
        case "length":
            return calibrated(Length(), held_out, settings.delta)
        case "none":
            return None


def _actuator(
    settings: PipelineSettings,
    data: ActionFreeData,
    grounding: Grounding,
    transitions: Transitions,
    latent_control: Callable[[], LatentControl],
) -> Actuator:
    if not grounding.has_action_space:
        return Ungrounded()
    match settings.actuator:
        case "ridge":
            return RidgeDecoder.from_labels(transitions, grounding)
        case "controller":
            return RidgeDecoder.from_controller(transitions, data, grounding)
        case "latent-control":
            return ControlDecoder.fit(latent_control(), transitions, grounding)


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
