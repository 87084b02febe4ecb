"""Value: a QSS critic whose backup is an upper expectile over a state's edges, and not their maximum.

The maximum would seek out every false edge and every error of the network.
"""

from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from af_agents.common.baseline import Count
from af_agents.common.transitions import Transitions
from af_agents.planning.planner import PlannerSettings
from af_agents.reachability.successor_graph import SuccessorGraph
from af_agents.training.loop import minimise
from af_agents.training.networks import MLP, Net, expectile_loss, sampler, steps_for, tensor
from af_agents.training.policies import PolicySettings, advantage_weights, focus_weights
from af_datasets.types import ActionFreeData, Array

_STEPS = 4000
_BACKUPS = 30


class CriticSettings(PlannerSettings, PolicySettings):
    """Of the edges, their values, and the weights by which they pull the policy."""

    neighbours: int = Field(default=3, ge=1)
    stitching: float = Field(default=0.5, ge=0)
    critic_steps: Count = None
    trace: float = Field(default=0.95, ge=0, le=1)
    expectile: float = Field(default=0.7, gt=0, lt=1)
    temperature: float = Field(default=2.0, gt=0)


@dataclass(frozen=True)
class EdgeValues:
    value: MLP  # of a latent
    advantages: Array  # of each edge: Q(z, z') - V(z)
    td_errors: Array  # of each transition


def fit_critic(
    graph: SuccessorGraph, transitions: Transitions, settings: CriticSettings, discount: float
) -> EdgeValues:
    """Q(z, z') is the λ-return of the logged transition that ends in z'."""
    starts, ends = graph.edges
    scale = float(lambda_returns(transitions, np.zeros(len(transitions.latents)), discount, 1.0).std()) or 1.0
    net, steps = (
        Net(transitions.states, 1),
        steps_for(len(transitions.rows), settings.critic_steps, _STEPS),
    )
    states, returns = tensor(transitions.states), torch.zeros(len(transitions.rows))
    start_of, end_of, draw = (
        torch.tensor(starts),
        torch.tensor(ends),
        sampler(graph.shares(settings.stitching)),
    )

    def backed_up() -> tuple[Array, Array]:
        values = net.frozen(scale)(transitions.latents)[:, 0]
        return values, lambda_returns(transitions, values, discount, settings.trace)

    def loss_at(step: int) -> Tensor:
        if step % max(steps // _BACKUPS, 1) == 0:
            returns[:] = tensor(backed_up()[1] / scale)
        batch = draw()
        return expectile_loss(returns[end_of[batch]] - net(states[start_of[batch]])[:, 0], settings.expectile)

    minimise("critic", loss_at, [net], steps, kept=[returns])
    values, final_returns = backed_up()
    td_errors = lambda_returns(transitions, values, discount, 0.0) - values[transitions.rows]
    advantages = (final_returns[ends] - values[transitions.rows[starts]]) * transitions.has_stakes
    return EdgeValues(net.frozen(scale), advantages, td_errors)


def edge_weights(
    graph: SuccessorGraph, critic: EdgeValues, data: ActionFreeData, settings: CriticSettings
) -> Array:
    """How strongly each edge pulls the policy: by its advantage, and by its demonstrator's rank."""
    weights = graph.shares(settings.stitching) * advantage_weights(critic.advantages, settings.temperature)
    return weights * focus_weights(data, settings.focus)[graph.edges[1]]


def lambda_returns(transitions: Transitions, values: Array, discount: float, trace: float) -> Array:
    """For each transition. A time-out is worth the value of its last state, and a termination nothing."""
    goes_on = np.append(np.diff(transitions.rows) == 1, False)
    onward = discount * ~transitions.terminations * values[transitions.rows + 1]
    returns, carried = transitions.rewards + (1 - trace * goes_on) * onward, discount * trace * goes_on
    # Each pass doubles the number of steps that a return has summed.
    span = 1
    while carried.any():
        returns[:-span] += carried[:-span] * returns[span:]
        carried[:-span] = carried[:-span] * carried[span:]
        span *= 2
    return returns
