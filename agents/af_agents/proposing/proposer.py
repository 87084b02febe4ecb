"""Select without actions: a network proposes the next latent, and the actuator goes there."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from af_agents.action_models import InverseModel
from af_agents.latent import Transitions
from af_agents.networks import MLP, Net, sampler, spread_of, steps_for, tensor
from af_agents.proposing.successors import SuccessorGraph
from af_agents.settings import PipelineSettings
from af_agents.stages.actuate import Actuator
from af_agents.storable import storable
from af_agents.training.loop import minimise
from af_datasets.types import Action, Array


@storable
@dataclass(frozen=True)
class Proposer:
    move: MLP
    actuator: Actuator

    @classmethod
    def fit(
        cls,
        graph: SuccessorGraph,
        transitions: Transitions,
        weights: Array,
        actuator: Actuator,
        settings: PipelineSettings,
    ) -> "Proposer":
        """Pulled toward the end of each accepted edge, by that edge's weight.

        Most of a move is drift that no action changes. So where the actuator is a network, a miss
        also counts by how much it changes the action.
        """
        starts, ends = graph.edges
        moves, spread = transitions.targets[ends] - transitions.sources[starts], spread_of(transitions.moves)
        net = Net(transitions.sources, len(spread), (settings.width,) * 2)
        sources, start_of, wanted, unit = (
            tensor(transitions.sources),
            torch.tensor(starts),
            tensor(moves),
            tensor(spread),
        )
        draw, inverse = sampler(weights), None
        if isinstance(actuator, InverseModel):
            inverse, implied = (
                actuator.network.differentiable(),
                actuator.vectors(transitions.sources[starts], transitions.targets[ends]),
            )
            actions, action_unit = tensor(implied), float(implied.var(axis=0).mean()) or 1.0

        def loss_at(_: int) -> Tensor:
            batch = draw()
            here = sources[start_of[batch]]
            proposed = net(here)
            loss = nn.functional.mse_loss(proposed, wanted[batch] / unit)
            if inverse is None:
                return loss
            return (
                settings.anchor * loss
                + nn.functional.mse_loss(inverse(here, proposed * unit), actions[batch]) / action_unit
            )

        minimise("proposer", loss_at, [net], steps_for(len(sources), settings.policy_steps))
        return cls(net.frozen(spread), actuator)

    def __call__(self, latent: Array) -> Action:
        return self.actuator(latent, latent + self.move(latent[None])[0])

    def vector(self, latent: Array) -> Array:
        assert isinstance(self.actuator, InverseModel)
        return self.actuator.vectors(latent[None], latent[None] + self.move(latent[None]))[0]
