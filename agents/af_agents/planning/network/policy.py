"""Select and actuate in one network, which learns the actions that the best accepted edges take.

A proposer's aim is a mean of moves, which at an impact is unlike any move that the inverse model has seen.
A mean of actions has no such trouble.
"""

import numpy as np

from af_agents.common.transitions import Transitions
from af_agents.dynamics.inverse_model import InverseModel, PseudoLabels
from af_agents.planning.network.critic import Pull
from af_agents.reachability.neighbours import blocks
from af_agents.reachability.successor_graph import SOURCES_AT_ONCE, SuccessorGraph
from af_agents.training.policies import Policy, PolicySettings, policy_network, policy_of
from af_datasets.types import Array


def fit_direct(
    graph: SuccessorGraph,
    transitions: Transitions,
    pull: Pull,
    pseudo_labels: PseudoLabels,
    settings: PolicySettings,
    seed: int,
) -> Policy:
    wanted = edge_actions(graph, transitions, pseudo_labels.actions, pseudo_labels.inverse)
    space = pseudo_labels.inverse.actions
    network = policy_network(
        transitions.states, wanted, pull.focus, settings, pull.weights, graph.edges[0], space
    )
    return policy_of(network, space, settings, seed)


def edge_actions(
    graph: SuccessorGraph, transitions: Transitions, logged: Array, inverse: InverseModel
) -> Array:
    """A new edge takes the action of the logged step that ends where it does, changed for its other start.

    The inverse model supplies only that change, so most of its bias cancels.
    """
    starts, ends = graph.edges
    actions, new = logged[ends], np.flatnonzero(starts != ends)
    used, places = np.unique(ends[new], return_inverse=True)
    states, next_states = transitions.states, transitions.next_states
    actions[new] -= inverse.vectors(states[used], next_states[used])[places]
    for part in blocks(len(new), SOURCES_AT_ONCE):
        actions[new[part]] += inverse.vectors(states[starts[new[part]]], next_states[ends[new[part]]])
    actions[new] = inverse.actions.bounded(actions[new])
    return actions
