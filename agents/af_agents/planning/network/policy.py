"""Select and actuate in one network, which learns the actions that the best accepted edges take.

A proposer's aim is a mean of moves, which at an impact is unlike any move that the inverse model has seen.
A mean of actions has no such trouble.
"""

from af_agents.common.transitions import Transitions
from af_agents.dynamics.inverse_model import InverseModel, PseudoLabels
from af_agents.reachability.successor_graph import SuccessorGraph
from af_agents.training.policies import DeterministicPolicy, PolicySettings, policy_network
from af_datasets.types import Array


def fit_direct(
    graph: SuccessorGraph,
    transitions: Transitions,
    weights: Array,
    pseudo_labels: PseudoLabels,
    settings: PolicySettings,
) -> DeterministicPolicy:
    inputs = transitions.states[graph.edges[0]]
    wanted = edge_actions(graph, transitions, pseudo_labels.actions, pseudo_labels.inverse)
    return DeterministicPolicy(
        policy_network(inputs, wanted, weights, settings), pseudo_labels.inverse.actions
    )


def edge_actions(
    graph: SuccessorGraph, transitions: Transitions, logged: Array, inverse: InverseModel
) -> Array:
    starts, ends = graph.edges
    actions, new = logged[starts], starts != ends
    actions[new] = inverse.vectors(transitions.states[starts[new]], transitions.next_states[ends[new]])
    return actions
