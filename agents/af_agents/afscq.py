"""The AF-SCQ family: one pipeline, whose members differ only in their default settings."""

import numpy as np

from af_agents.latent import Transitions
from af_agents.pipeline import Pipeline
from af_agents.planner import AnyPlan, Planner, embed
from af_agents.settings import PipelineSettings
from af_agents.stages.retrieve import Nodes
from af_agents.training.devices import seeded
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
    ) -> AnyPlan:
        pipeline = Pipeline(self.settings, data, grounding, transitions, nodes, rng)
        return pipeline.plan(pipeline.graph(pipeline.certificate()))


def graph_report(data: ActionFreeData, settings: PipelineSettings, seed: int) -> dict[str, float]:
    """The shape of the graph that the pipeline would plan on. It needs no rewards and no grounding."""
    with seeded(seed) as rng:
        _, transitions, nodes = embed(data, settings, seed, rng)
        pipeline = Pipeline(settings, data, Grounding.absent(data), transitions, nodes, rng)
        return pipeline.graph(pipeline.certificate()).summary()


class PaperAFSCQ(AFSCQ):
    """The six steps of the paper's section 5."""

    name = "afscq-paper"
    defaults = PipelineSettings(
        encoder="contrastive",
        planner="graph",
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
    defaults = PipelineSettings(certificate="none", value="myopic", focus=0)
