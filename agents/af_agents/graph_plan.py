"""A plan made of a certified graph, a critic and an actuator."""

from dataclasses import dataclass

import numpy as np

from af_agents.stages.actuate import Actuator
from af_agents.stages.graph import Graph
from af_agents.stages.value import Critic
from af_agents.storable import storable
from af_datasets.types import Action, Array


@storable
@dataclass(frozen=True)
class GraphPlan:
    graph: Graph
    critic: Critic
    actuator: Actuator
    snap: bool
    restless: bool

    def options(self, latent: Array) -> tuple[Array, Array]:
        nodes = self.graph.nodes
        source = nodes.latents[nodes.snap(latent[None])] if self.snap else latent[None]
        _, targets = self.graph.edges_from(source)
        return nodes.rows[targets], self.critic(np.repeat(source, len(targets), axis=0), targets, nodes)

    def action(self, source: Array, target: Array) -> Action:
        return self.actuator(source, target)

    def summary(self) -> dict[str, float]:
        return self.graph.summary()
