"""Select and actuate in one network, which learns the actions that the best accepted edges take.

A proposer's aim is a mean of moves, which at an impact is unlike any move that the inverse model has seen.
A mean of actions has no such trouble.
"""

from af_agents.action_models import InverseModel
from af_agents.inference import Inference
from af_agents.latent import Transitions
from af_agents.networks import regress, steps_for
from af_agents.policies import Deterministic
from af_agents.proposing.successors import SuccessorGraph
from af_agents.settings import PolicySettings
from af_datasets.types import Array


def fit_direct(
    graph: SuccessorGraph,
    transitions: Transitions,
    weights: Array,
    inference: Inference,
    settings: PolicySettings,
) -> Deterministic:
    inputs = transitions.sources[graph.edges[0]]
    wanted = edge_actions(graph, transitions, inference.logged, inference.inverse)
    steps, hidden = steps_for(len(transitions.rows), settings.policy_steps), (settings.width,) * 2
    return Deterministic(regress("policy", inputs, wanted, steps, hidden, weights), inference.inverse.actions)


def edge_actions(
    graph: SuccessorGraph, transitions: Transitions, logged: Array, inverse: InverseModel
) -> Array:
    starts, ends = graph.edges
    actions, new = logged[starts], starts != ends
    actions[new] = inverse.vectors(transitions.sources[starts[new]], transitions.targets[ends[new]])
    return actions
