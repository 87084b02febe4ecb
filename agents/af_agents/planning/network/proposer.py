"""Select without actions: a network proposes the next latent, and the actuator goes there."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Transitions
from af_agents.dynamics.decoders import Actuator
from af_agents.dynamics.inverse_model import InverseModel
from af_agents.reachability.successor_graph import SuccessorGraph
from af_agents.training.loop import minimise
from af_agents.training.networks import MLP, Net, sampler, spread_of, steps_for, tensor
from af_agents.training.policies import POLICY_STEPS, PolicySettings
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
        settings: PolicySettings,
        anchor: float,
    ) -> "Proposer":
        """Pulled toward the end of each accepted edge, by that edge's weight.

        Most of a move is drift that no action changes. So where the actuator is a network, a miss
        also counts by how much it changes the action.
        """
        starts, ends = graph.edges
        moves, spread = (
            transitions.next_states[ends] - transitions.states[starts],
            spread_of(transitions.moves),
        )
        net = Net(transitions.states, len(spread), (settings.width,) * 2)
        states, start_of, wanted, unit = (
            tensor(transitions.states),
            torch.tensor(starts),
            tensor(moves),
            tensor(spread),
        )
        draw, inverse = sampler(weights), None
        if isinstance(actuator, InverseModel):
            inverse, implied = (
                actuator.network.differentiable(),
                actuator.vectors(transitions.states[starts], transitions.next_states[ends]),
            )
            actions, action_unit = tensor(implied), float(implied.var(axis=0).mean()) or 1.0

        def loss_at(_: int) -> Tensor:
            batch = draw()
            here = states[start_of[batch]]
            proposed = net(here)
            loss = nn.functional.mse_loss(proposed, wanted[batch] / unit)
            if inverse is None:
                return loss
            return (
                anchor * loss
                + nn.functional.mse_loss(inverse(here, proposed * unit), actions[batch]) / action_unit
            )

        steps = steps_for(len(states), settings.policy_steps, POLICY_STEPS)
        minimise("proposer", loss_at, [net], steps, decay=settings.policy_decay)
        return cls(net.frozen(spread), actuator)

    def __call__(self, latent: Array) -> Action:
        return self.actuator(latent, latent + self.move(latent[None])[0])

    def vector(self, latent: Array) -> Array:
        assert isinstance(self.actuator, InverseModel)
        return self.actuator.vectors(latent[None], latent[None] + self.move(latent[None]))[0]
