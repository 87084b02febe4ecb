"""`scql`: state-constrained Q-learning with every true action, the ceiling for the action-free agents."""

import numpy as np

from af_agents.action_models import InverseModel, PredictedMiss
from af_agents.action_spaces import DiscreteActions, actions_of
from af_agents.graph_plan import GraphPlan
from af_agents.latent import Transitions
from af_agents.outcomes import outcome_weights
from af_agents.planner import AnyPlan, Planner, needs_proposer
from af_agents.proposing.actor import fit_actor
from af_agents.proposing.critic import fit_critic, preferences
from af_agents.proposing.focus import focus_weights
from af_agents.proposing.plan import ProposingPlan
from af_agents.proposing.successors import SuccessorGraph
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
    ) -> AnyPlan:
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
        inverse = InverseModel.fit(labelled, labels.actions, actions, settings.inverse_steps)
        miss = PredictedMiss.fit(
            labelled, actions.to_vectors(labels.actions), inverse, settings.ensemble, settings.model_steps
        )
        certificate = Certificate(miss, settings.tolerance)
        if not needs_proposer(settings, nodes):
            graph = Graph(nodes, settings.k, certificate)
            critic = exact_critic(graph, transitions, settings.discount)
            return GraphPlan(
                graph, critic, inverse, settings.deployment == "snap", settings.choice == "restless"
            )

        taken = inverse.vectors(transitions.sources, transitions.targets).astype(float)
        taken[labels.transitions] = actions.to_vectors(labels.actions)
        successors = SuccessorGraph.of(transitions, settings.neighbours, certificate)
        values = fit_critic(successors, transitions, settings, settings.discount)
        weights = successors.shares(settings.stitching) * preferences(values.advantages, settings.temperature)
        weights *= focus_weights(data, settings.focus)[successors.edges[1]]
        actor = fit_actor(successors, transitions, weights, taken, miss, values.value, settings)
        return ProposingPlan(successors, inverse, actor, None)
