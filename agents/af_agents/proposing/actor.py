"""Select with true actions: StaCQ's actor (Hepburn, Jin and Montana, arXiv 2405.14374)."""

import torch
from torch import Tensor, nn

from af_agents.action_models import PredictedMiss
from af_agents.latent import Transitions
from af_agents.networks import MLP, Net, sampler, spread_of, steps_for, tensor
from af_agents.policies import Deterministic
from af_agents.proposing.direct import edge_actions
from af_agents.proposing.successors import SuccessorGraph
from af_agents.settings import SCQLSettings
from af_agents.training.loop import minimise
from af_datasets.types import Array


def fit_actor(
    graph: SuccessorGraph,
    transitions: Transitions,
    weights: Array,
    taken: Array,
    models: PredictedMiss,
    value: MLP,
    settings: SCQLSettings,
) -> Deterministic:
    """Its predicted successor stays near the ends of the best accepted edges, and climbs the value."""
    (starts, ends), box = graph.edges, models.inverse.actions
    sources, targets = tensor(transitions.sources), tensor(transitions.targets)
    actions = tensor(edge_actions(graph, transitions, taken, models.inverse))
    start_of, end_of, draw = torch.tensor(starts), torch.tensor(ends), sampler(weights)
    forward, value_of = models.forwards[0].differentiable(), value.differentiable()
    step_range, move_unit = tensor(models.step_range), tensor(spread_of(transitions.moves))
    action_unit = float(taken.var(axis=0).mean()) or 1.0
    values = value(transitions.latents)[:, 0]
    value_unit = float((values[transitions.rows + 1] - values[transitions.rows]).std()) or 1.0
    net = Net(transitions.sources, taken.shape[1], (settings.width,) * 2)

    def loss_at(_: int) -> Tensor:
        batch = draw()
        here = sources[start_of[batch]]
        chosen = net(here)
        landing = here + forward(here, chosen) * step_range
        straying = ((landing - targets[end_of[batch]]) / move_unit).square().mean()
        straying = straying + nn.functional.mse_loss(chosen, actions[batch]) / action_unit
        return straying - settings.ambition * value_of(landing).mean() / value_unit

    minimise("actor", loss_at, [net], steps_for(len(sources), settings.policy_steps))
    return Deterministic(net.frozen(), box)
