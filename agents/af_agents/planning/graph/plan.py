"""A plan made of a certified graph, a critic and an actuator."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from af_agents.common.baseline import Settings, single_threaded
from af_agents.common.checkpoint import storable
from af_agents.dynamics.decoders import Actuator
from af_agents.planning.graph.value_iteration import Critic
from af_agents.reachability.graph import Graph
from af_datasets.types import Action, Array


class SelectionSettings(Settings):
    choice: Literal["restless", "greedy"] = "restless"


@storable
@dataclass(frozen=True)
class GraphPlan:
    graph: Graph
    critic: Critic
    actuator: Actuator
    restless: bool

    def options(self, latent: Array) -> tuple[Array, Array]:
        nodes, source = self.graph.nodes, latent[None]
        with single_threaded():  # on a busy machine, threads make such small products ten times slower
            _, targets = self.graph.edges_from(source)
        return nodes.rows[targets], self.critic(np.repeat(source, len(targets), axis=0), targets, nodes)

    def action(self, state: Array, next_state: Array) -> Action:
        return self.actuator(state, next_state)

    def summary(self) -> dict[str, float]:
        return self.graph.summary()
