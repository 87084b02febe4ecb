"""`scql`: state-constrained Q-learning with every true action, the ceiling for the action-free agents.

It follows StaCQ (Hepburn, Jin and Montana, arXiv 2405.14374).
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from af_agents.common.action_spaces import DiscreteActions, actions_of
from af_agents.common.baseline import required_labels
from af_agents.common.transitions import Transitions
from af_agents.dynamics.decoders import RidgeDecoder
from af_agents.dynamics.forward_model import ForwardModels
from af_agents.dynamics.inverse_model import InverseModel, InverseSettings
from af_agents.encoders.encode import is_categorical
from af_agents.planning.agent import AnyPlan, Planner
from af_agents.planning.graph.plan import GraphPlan
from af_agents.planning.graph.tabular import TablePlan, outcome_weights
from af_agents.planning.graph.value_iteration import exact_critic
from af_agents.planning.network.critic import fit_critic
from af_agents.planning.network.plan import NetworkPlan
from af_agents.planning.network.policy import edge_actions
from af_agents.planning.network.switching import SwitchingSettings, switching_weights
from af_agents.planning.retrieval import Retrieval
from af_agents.planning.settings import ENSEMBLE
from af_agents.reachability.certificates import Certificate
from af_agents.reachability.graph import Graph
from af_agents.reachability.nodes import Nodes
from af_agents.reachability.successor_graph import SuccessorGraph
from af_agents.training.loop import minimise
from af_agents.training.networks import MLP, Net, sampler, spread_of, steps_for, tensor
from af_agents.training.policies import POLICY_STEPS, DeterministicPolicy
from af_datasets.types import ActionFreeData, Array, Grounding

_MODEL_STEPS = 4000


class SCQLSettings(SwitchingSettings):
    tolerance: float = Field(default=0.05, gt=0)
    prior: float = Field(default=2.0, gt=0)
    ambition: float = Field(default=0.01, ge=0)


class SCQL(Planner[SCQLSettings]):
    name = "scql"
    defaults = SCQLSettings()
    uses_actions = True

    def plan(
        self,
        data: ActionFreeData,
        grounding: Grounding,
        transitions: Transitions,
        rng: np.random.Generator,
    ) -> AnyPlan:
        settings, labels, actions = (
            self.settings,
            required_labels(grounding),
            actions_of(grounding.action_space),
        )
        labelled = transitions.take(labels.transitions)
        retrieval, taken = Retrieval(settings, data, transitions, rng), actions.to_vectors(labels.actions)
        categorical = is_categorical(data) and settings.planner != "network"
        if isinstance(actions, DiscreteActions) and (categorical or not retrieval.with_networks):
            # Count each action's outcomes, and back up their expectation. No category is near another.
            nodes = (
                Nodes.spread_over(transitions, 0, rng, settings.max_nodes) if categorical else retrieval.nodes
            )
            weights = outcome_weights(nodes, labelled, taken, 0 if categorical else settings.prior, rng)
            decoder = RidgeDecoder.from_labels(transitions, grounding)
            return TablePlan.solve(nodes, weights, transitions, actions, settings.discount, decoder)

        # s' is reachable from s if the forward models land near it under the inverse model's action.
        # One false edge can undo a graph's plan, and a thin wall is learned last, however small the data.
        steps = steps_for(len(labels), None, _MODEL_STEPS) if retrieval.with_networks else _MODEL_STEPS
        inverse_steps, model_steps = settings.inverse_steps or steps, settings.model_steps or steps
        inverse = InverseModel.fit(
            labelled, labels.actions, actions, InverseSettings(inverse_steps=inverse_steps)
        )
        models = ForwardModels.fit(labelled, taken, inverse, settings.ensemble or ENSEMBLE, model_steps)
        graph = retrieval.graph(Certificate(models, settings.tolerance))
        if isinstance(graph, Graph):
            # Q(s, s') = r(s, s') + discount max Q(s', s''), solved over the reachable nodes.
            critic = exact_critic(graph, retrieval.transitions, settings.discount)
            return GraphPlan(
                graph, critic, inverse, settings.deployment == "snap", settings.choice == "restless"
            )

        # Where a step cannot land on a node, a critic values the reachable edges, and an actor follows it.
        logged = inverse.vectors(transitions.states, transitions.next_states).astype(float)
        logged[labels.transitions] = taken
        values = fit_critic(graph, transitions, settings, settings.discount)
        weights, findings = switching_weights(graph, values, data, transitions, settings, rng)
        actor = fit_actor(graph, transitions, weights, logged, models, values.value, settings)
        return NetworkPlan(graph, inverse, actor, None, findings)


def fit_actor(
    graph: SuccessorGraph,
    transitions: Transitions,
    weights: Array,
    taken: Array,
    models: ForwardModels,
    value: MLP,
    settings: SCQLSettings,
) -> DeterministicPolicy:
    """Its predicted successor stays near the ends of the best accepted edges, and climbs the value."""
    (starts, ends), box = graph.edges, models.inverse.actions
    states, next_states = tensor(transitions.states), tensor(transitions.next_states)
    actions = tensor(edge_actions(graph, transitions, taken, models.inverse))
    start_of, end_of, draw = torch.tensor(starts), torch.tensor(ends), sampler(weights)
    forward, value_of = models.forwards[0].differentiable(), value.differentiable()
    step_range, move_unit = tensor(models.step_range), tensor(spread_of(transitions.moves))
    action_unit = float(taken.var(axis=0).mean()) or 1.0
    values = value(transitions.latents)[:, 0]
    value_unit = float((values[transitions.rows + 1] - values[transitions.rows]).std()) or 1.0
    net = Net(transitions.states, taken.shape[1], (settings.width,) * 2)

    def loss_at(_: int) -> Tensor:
        batch = draw()
        here = states[start_of[batch]]
        chosen = net(here)
        predicted = here + forward(here, chosen) * step_range
        constraint_loss = ((predicted - next_states[end_of[batch]]) / move_unit).square().mean()
        constraint_loss = constraint_loss + nn.functional.mse_loss(chosen, actions[batch]) / action_unit
        return constraint_loss - settings.ambition * value_of(predicted).mean() / value_unit

    steps = steps_for(len(states), settings.policy_steps, POLICY_STEPS)
    minimise("actor", loss_at, [net], steps, decay=settings.policy_decay)
    return DeterministicPolicy(net.frozen(), box)
