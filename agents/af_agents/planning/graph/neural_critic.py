"""The paper's step 5: a reward model, and fitted Q-iteration on accepted edges with a target network."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.common.baseline import Count
from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Transitions
from af_agents.planning.graph.value_iteration import dead_end_value
from af_agents.planning.planner import PlannerSettings
from af_agents.reachability.graph import Graph
from af_agents.reachability.nodes import Nodes
from af_agents.training.loop import minimise
from af_agents.training.networks import BATCH, MLP, MODEL_STEPS, Net, regress, soft_update, target_of, tensor
from af_datasets.types import Array

_STEPS = 6000
_TARGET_UPDATES = 60


class NeuralCriticSettings(PlannerSettings):
    critic_steps: Count = None
    model_steps: Count = None


@storable
@dataclass(frozen=True)
class NeuralCritic:
    network: MLP

    def __call__(self, states: Array, targets: Array, nodes: Nodes) -> Array:
        return self.network(states, nodes.latents[targets], nodes.terminal[targets, None])[:, 0]

    @classmethod
    def fit(cls, graph: Graph, transitions: Transitions, settings: NeuralCriticSettings) -> "NeuralCritic":
        nodes, (sources, targets) = graph.nodes, graph.edges
        logged = np.column_stack([transitions.states, transitions.next_states, transitions.terminations])
        latents = nodes.latents.astype(np.float32)
        edges = np.column_stack([latents[sources], latents[targets], nodes.terminal[targets]])
        reward_model = regress(
            "reward model",
            logged,
            transitions.rewards[:, None],
            settings.model_steps or MODEL_STEPS,
            hidden=(64, 64),
        )
        rewards = reward_model(edges)[:, 0].clip(transitions.rewards.min(), transitions.rewards.max())
        dead_end = dead_end_value(transitions, settings.discount)

        net, steps = Net(edges, outputs=1), settings.critic_steps or _STEPS
        period = max(steps // _TARGET_UPDATES, 1)
        drawn, td_targets = torch.zeros((period, BATCH), dtype=torch.int64), torch.zeros((period, BATCH))

        # The max in the backup turns the noise of single updates into optimism. Averaging removes most.
        target, rate = target_of(net), 4 / max(period, 4)

        def loss_at(step: int) -> Tensor:
            soft_update(target, net, rate)
            if step % period == 0:
                # The target network is constant between its updates, so one pass gives all targets till then.
                batches = drawn.random_(len(edges)).numpy(force=True)
                edge_values, needed = np.full(len(edges), dead_end), np.isin(sources, targets[batches])
                if step:
                    edge_values[needed] = target.frozen()(edges[needed])[:, 0]
                values = graph.best_values(edge_values, dead_end)
                td_targets[:] = tensor(rewards[batches] + settings.discount * values[targets[batches]])
            batch = tensor(edges[drawn[step % period].numpy(force=True)])
            return nn.functional.mse_loss(net(batch)[:, 0], td_targets[step % period])

        minimise("critic", loss_at, [net, target], steps, 2e-3, kept=[drawn, td_targets])
        return cls(target.frozen())
