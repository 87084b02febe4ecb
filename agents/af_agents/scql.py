"""`scql`: state-constrained Q-learning with every true action, the ceiling for the action-free agents."""

import numpy as np

from af_agents.action_models import InverseModel, PredictedMiss
from af_agents.action_spaces import DiscreteActions, actions_of
from af_agents.graph_plan import GraphPlan
from af_agents.latent import Transitions
from af_agents.outcomes import outcome_weights
from af_agents.planner import Plan, Planner
from af_agents.settings import SCQLSettings
from af_agents.stages.actuate import RidgeDecoder, required_labels
from af_agents.stages.certify import Certificate
from af_agents.stages.graph import Graph
from af_agents.stages.retrieve import Nodes
from af_agents.stages.value import exact_critic
from af_agents.table_plan import TablePlan
from af_datasets.types import ActionFreeData, Grounding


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
            weights = outcome_weights(
                nodes, labelled, actions.to_vectors(labels.actions), settings.prior, rng
            )
            decoder = RidgeDecoder.from_labels(transitions, grounding)
            return TablePlan.solve(nodes, weights, transitions, actions, settings.discount, decoder)
        inverse = InverseModel.fit(labelled, labels.actions, actions, settings.model_steps)
        miss = PredictedMiss.fit(labelled, labels.actions, inverse, settings)
        graph = Graph(nodes, settings.k, Certificate(miss, settings.tolerance))
        critic = exact_critic(graph, transitions, settings.discount)
        return GraphPlan(graph, critic, inverse, settings.deployment == "snap", settings.choice == "restless")
