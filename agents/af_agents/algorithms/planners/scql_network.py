"""`scql` where a step cannot land on a node: a critic values the reachable edges, and an actor follows it."""

import torch
from pydantic import Field
from torch import Tensor

from af_agents.algorithms.planners.scql_stages import MOST_STEPS, ReachabilitySettings, fit_models
from af_agents.common.baseline import applying, required_labels
from af_agents.common.transitions import DiscreteActions, Transitions, actions_of
from af_agents.dynamics.forward_model import ForwardModels
from af_agents.planning.network.critic import Pull, fit_critic, pull_of
from af_agents.planning.network.plan import NetworkPlan
from af_agents.planning.network.policy import edge_actions
from af_agents.planning.network.switching import SwitchingSettings, switching_applicable, with_switching
from af_agents.planning.planner import Planner, PlanningData
from af_agents.reachability.certificates import Certificate
from af_agents.reachability.successor_graph import SuccessorGraph
from af_agents.training.networks import MLP, spread_of, steps_for, tensor
from af_agents.training.policies import action_error, policy_of, train_policy
from af_datasets.types import Array


class NetworkSettings(ReachabilitySettings, SwitchingSettings):
    ambition: float = Field(default=0.01, ge=0)


class NetworkPlanner(Planner):
    def __init__(self, settings: NetworkSettings, data: PlanningData) -> None:
        self.settings, self.data = settings, data

    def plan(self) -> NetworkPlan:
        settings, data, transitions = self.settings, self.data, self.data.transitions
        labels = required_labels(data.grounding)
        models = fit_models(settings, data, steps_for(len(labels), None, MOST_STEPS))
        graph = SuccessorGraph.of(transitions, settings.neighbours, Certificate(models, settings.tolerance))

        # Q(s, s') = r + discount max Q(s', s'') over the reachable edges. Each counts by its advantage.
        critic = fit_critic(graph, transitions, settings, settings.discount)
        pull = with_switching(
            pull_of(graph, critic, data, settings), graph, data.dataset, transitions, settings
        )
        self._follows_best = pull.follows_best

        taken = models.inverse.vectors(transitions.states, transitions.next_states).astype(float)
        taken[labels.transitions] = models.inverse.actions.to_vectors(labels.actions)
        actor = fit_actor(graph, transitions, pull, taken, models, critic.value, settings)
        policy = policy_of(actor, models.inverse.actions, settings, data.draw_seed())
        return NetworkPlan(graph, models.inverse, policy, None, {"follows_best": pull.follows_best})

    def applicable(self) -> dict[str, bool]:
        discrete = isinstance(actions_of(self.data.grounding.action_space), DiscreteActions)
        return applying(NetworkSettings, visit_counter=discrete) | switching_applicable(
            self._follows_best, self.settings
        )


def fit_actor(
    graph: SuccessorGraph,
    transitions: Transitions,
    pull: Pull,
    taken: Array,
    models: ForwardModels,
    value: MLP,
    settings: NetworkSettings,
) -> MLP:
    """Its predicted successor stays near the ends of the best accepted edges, and climbs the value."""
    (starts, ends), error = graph.edges, action_error(models.inverse.actions)
    states, next_states = tensor(transitions.states), tensor(transitions.next_states)
    actions = tensor(edge_actions(graph, transitions, taken, models.inverse))
    start_of, end_of = torch.tensor(starts), torch.tensor(ends)
    forward, value_of = models.forwards[0].differentiable(), value.differentiable()
    step_range, move_unit = tensor(models.step_range), tensor(spread_of(transitions.moves))
    action_unit = float(taken.var(axis=0).mean()) or 1.0
    values = value(transitions.latents)[:, 0]
    value_unit = float((values[transitions.rows + 1] - values[transitions.rows]).std()) or 1.0

    def loss_of(chosen: Tensor, batch: Tensor) -> Tensor:
        here = states[start_of[batch]]
        predicted = here + forward(here, chosen) * step_range
        constraint_loss = ((predicted - next_states[end_of[batch]]) / move_unit).square().mean()
        constraint_loss = constraint_loss + error(chosen, actions[batch]) / action_unit
        return constraint_loss - settings.ambition * value_of(predicted).mean() / value_unit

    return train_policy(
        "actor", transitions.states, taken.shape[1], loss_of, pull.focus, settings, pull.weights, starts
    )
