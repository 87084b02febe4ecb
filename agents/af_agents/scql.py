"""`scql`: state-constrained Q-learning with every true action, the ceiling for the action-free agents."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from af_agents.action_models import InverseModel, PredictedMiss
from af_agents.action_spaces import DiscreteActions, actions_of
from af_agents.graph_plan import GraphPlan
from af_agents.latent import Transitions
from af_agents.planner import Plan, Planner
from af_agents.settings import SCQLSettings
from af_agents.stages.actuate import required_labels
from af_agents.stages.certify import Certificate
from af_agents.stages.graph import Graph
from af_agents.stages.retrieve import Nodes
from af_agents.stages.value import exact_critic
from af_agents.table_plan import TablePlan
from af_datasets.types import ActionFreeData, Array, Grounding

_BORROWED = 32


class SCQL(Planner[SCQLSettings]):
    name = "scql"
    defaults = SCQLSettings()
    uses_actions = True

    def _plan(
        self,
        data: ActionFreeData,
        grounding: Grounding,
        transitions: Transitions,
        nodes: Nodes,
        rng: np.random.Generator,
    ) -> Plan:
        settings, labels, actions = (
            self.settings,
            required_labels(grounding),
            actions_of(grounding.action_space),
        )
        labelled = transitions.take(labels.transitions)
        if isinstance(actions, DiscreteActions):
            weights = _outcome_weights(
                nodes, labelled, labels.actions - actions.first, actions.count, settings.prior
            )
            return TablePlan.solve(nodes, weights, transitions, actions, settings.discount)
        inverse = InverseModel.fit(labelled, labels.actions, actions, settings.model_steps)
        miss = PredictedMiss.fit(labelled, labels.actions, inverse, settings)
        graph = Graph(nodes, settings.k, Certificate(miss, settings.tolerance))
        critic = exact_critic(graph, transitions, settings.discount)
        return GraphPlan(graph, critic, inverse, snap=settings.deployment == "snap")


def _outcome_weights(nodes: Nodes, labelled: Transitions, taken: Array, count: int, prior: float) -> Any:
    """Counts of what each action did at each node, plus `prior` counts of what it did nearby.

    The borrowed moves let the plan take a step that nobody took. One that would leave the dataset's
    states counts as going nowhere, which is the state constraint.
    """
    shape = (len(nodes) * count, len(nodes))
    pairs = nodes.snap(labelled.sources) * count + taken
    weights = sparse.csr_array((np.ones(len(pairs)), (pairs, nodes.snap(labelled.targets))), shape)
    moved = np.linalg.norm(labelled.moves, axis=1) > labelled.step / 4
    for action in np.unique(taken[moved]):
        examples = labelled.take(moved & (taken == action))
        borrowed = min(_BORROWED, len(examples.rows))
        sources = np.arange(len(nodes)).repeat(borrowed)
        nearby = KDTree(examples.sources).query(nodes.latents, borrowed)[1].ravel()
        landings = nodes.latents[sources] + examples.moves[nearby]
        targets = nodes.snap(landings)
        on_data = np.linalg.norm(nodes.latents[targets] - landings, axis=1) < labelled.step / 2
        cells = (sources * count + action, np.where(on_data, targets, sources))
        weights += sparse.csr_array((np.full(len(sources), prior / borrowed), cells), shape)
    return weights
