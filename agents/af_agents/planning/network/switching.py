"""Where nobody is good everywhere: whether to switch among demonstrators, and whom to follow where."""

import numpy as np
import torch
from pydantic import Field
from scipy.special import softmax
from torch import Tensor

from af_agents.common.transitions import Transitions
from af_agents.planning.network.critic import CriticSettings, EdgeValues, edge_weights
from af_agents.planning.planner import PlanningData
from af_agents.reachability.neighbours import Exhaustive
from af_agents.reachability.successor_graph import SuccessorGraph
from af_agents.training.loop import minimise
from af_agents.training.networks import BATCH, Net, soft_update, spread_of, steps_for, target_of, tensor
from af_agents.training.policies import mean_returns
from af_datasets.types import ActionFreeData, Array

_MOST_REGIONS = 256
_STEPS_A_REGION = 400
_FEWEST_VISITS = 5
_MOST_RIVALS = 32
_CRITIC_STEPS = 8000
_TARGET_RATE, _UPDATE_EVERY = 0.2, 4
_CENTRING = 0.01


class SwitchingSettings(CriticSettings):
    least_gain: float = 0.2
    patchwork_temperature: float = Field(default=0.5, gt=0)


def switching_weights(
    graph: SuccessorGraph, critic: EdgeValues, data: PlanningData, settings: SwitchingSettings
) -> tuple[Array, dict[str, float]]:
    """The edges' weights, and diagnostics. In a patchwork, an edge counts by who took it where."""
    dataset, transitions = data.dataset, data.transitions
    gain = switching_gain(dataset, transitions, critic.td_errors, data.rng)
    findings = {"switching_gain": gain, "patchwork": gain >= settings.least_gain}
    if not findings["patchwork"]:
        return edge_weights(graph, critic, dataset, settings), findings
    ranks = _ranks(dataset)
    advantages = demonstrator_advantages(transitions, ranks, settings)
    followed = softmax(advantages / (settings.patchwork_temperature * (advantages.std() or 1.0)), axis=1)
    return graph.shares(settings.stitching) * followed[graph.edges[0], ranks[graph.edges[1]]], findings


def switching_applicable(findings: dict[str, float]) -> dict[str, bool]:
    switches = bool(findings["patchwork"])
    by_advantage = dict.fromkeys(("focus", "temperature"), not switches)
    return by_advantage | {"least_gain": True, "patchwork_temperature": switches}


def demonstrator_advantages(transitions: Transitions, who: Array, settings: CriticSettings) -> Array:
    """Q-learning in which the action is whom to follow for one step. It gives (transition, demonstrator).

    That action is in the logs, so this needs no label. A state is worth halfway from the demonstrators' mean
    to their best, since the best alone would collect the network's errors.
    """
    discount, unit = settings.discount, transitions.rewards.std() or 1.0
    level = transitions.rewards.mean() / unit  # taken off every reward, and so off an ending's value too
    rewards = (
        transitions.rewards / unit - level - transitions.terminations * discount * level / (1 - discount)
    )
    columns = transitions.states, rewards, discount * ~transitions.terminations, transitions.next_states
    dataset, followed = [tensor(column) for column in columns], torch.tensor(who)[:, None]
    net = Net(transitions.states, 2 + who.max())
    target = target_of(net)

    def dueling(outputs: Tensor) -> tuple[Tensor, Tensor]:
        return outputs[:, 0] / (1 - discount) ** 0.5, outputs[:, 1:]

    def loss_at(step: int) -> Tensor:
        batch = torch.randint(len(who), (BATCH,))
        states, rewards, discounts, next_states = (column[batch] for column in dataset)
        with torch.no_grad():
            if step % _UPDATE_EVERY == 0:
                soft_update(target, net, _TARGET_RATE)
            values, gains = dueling(target(next_states))
            td_targets = rewards + discounts * (values + (gains.amax(dim=1) + gains.mean(dim=1)) / 2)
        values, gains = dueling(net(states))
        errors = values + gains.gather(1, followed[batch])[:, 0] - td_targets
        return errors.square().mean() + _CENTRING * gains.mean(dim=1).square().mean()

    steps = steps_for(len(who), settings.critic_steps, _CRITIC_STEPS)
    minimise("demonstrators' critic", loss_at, [net, target], steps, 3e-3)
    advantages = net.frozen()(transitions.states)[:, 1:].astype(np.float64)
    return advantages - advantages.mean(axis=1, keepdims=True)


def _ranks(data: ActionFreeData) -> Array:
    """Each transition's demonstrator, numbered from the best. The worst of very many count as one."""
    demonstrators, means = mean_returns(data)
    return np.minimum(np.argsort(np.argsort(-means)), _MOST_RIVALS)[demonstrators]


def switching_gain(
    data: ActionFreeData, transitions: Transitions, td_errors: Array, rng: np.random.Generator
) -> float:
    """What a step gains by following whoever is best in its region, in standard deviations of the TD error.

    Half of the episodes pick that demonstrator and the other half measure the gain, so luck adds nothing.
    """
    ranks, states = _ranks(data), transitions.states / spread_of(transitions.states)
    count = int(np.clip(len(states) // _STEPS_A_REGION, 1, _MOST_REGIONS))
    regions = Exhaustive(rng.choice(states, count, replace=False)).search(states, 1)[1][:, 0]
    cells = rng.integers(2, size=len(data.episode_bounds))[data.episode_ids], regions, ranks
    visits, sums = np.zeros((2, 2, count, ranks.max() + 1))
    np.add.at(visits, cells, 1)
    np.add.at(sums, cells, td_errors)
    averages = sums / np.maximum(visits, 1)
    gains, seen = averages - averages[..., :1], visits.min(axis=0) >= _FEWEST_VISITS
    picked = np.where(seen & seen[:, :1], gains, 0).argmax(axis=2, keepdims=True)
    measured = np.take_along_axis(gains[::-1], picked, axis=2).mean(axis=(0, 2))
    return float(np.average(measured, weights=visits[..., 0].sum(axis=0)) / (td_errors.std() or 1.0))
