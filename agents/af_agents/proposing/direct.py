"""Select and actuate in one network, which learns the actions that the best accepted edges take.

A proposer's aim is a mean of moves, which at an impact is unlike any move that the inverse model has seen.
A mean of actions has no such trouble.
"""

from af_agents.action_models import InverseModel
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
    inverse: InverseModel,
    settings: PolicySettings,
) -> Deterministic:
    sources, targets = transitions.sources[graph.edges[0]], transitions.targets[graph.edges[1]]
    steps, hidden = steps_for(len(transitions.rows), settings.policy_steps), (settings.width,) * 2
    return Deterministic(
        regress("policy", sources, inverse.vectors(sources, targets), steps, hidden, weights), inverse.actions
    )
