"""`afscq-diverse`: an outcome is a choice only where the demonstrators' differences show it to be one."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from af_agents.common.action_spaces import DiscreteActions, actions_of
from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Transitions
from af_agents.dynamics.decoders import RidgeDecoder
from af_agents.errors import AgentError
from af_agents.identify.alignment import align, anchor
from af_agents.identify.sites import SurveySettings, survey
from af_agents.planning.agent import Plan, Planner
from af_agents.planning.graph.tabular import TablePlan, outcome_weights
from af_agents.planning.settings import PlannerSettings
from af_agents.reachability.nodes import Nodes
from af_datasets.types import ActionFreeData, Array, Grounding


class DiverseSettings(SurveySettings, PlannerSettings):
    spacing: float = Field(default=0.5, ge=0)
    prior: float = Field(default=16.0, ge=0)


@storable
@dataclass(frozen=True)
class IdentifiedPlan(TablePlan):
    shares: Array  # (transition, action)
    no_choice: float  # the share of transitions at sites where the demonstrators do not differ
    unanchored: float  # and in components without a label

    def summary(self) -> dict[str, float]:
        return super().summary() | {
            "share_without_choice": self.no_choice,
            "share_unanchored": self.unanchored,
        }


class DiverseAFSCQ(Planner[DiverseSettings]):
    name = "afscq-diverse"
    defaults = DiverseSettings()

    def plan(
        self,
        data: ActionFreeData,
        grounding: Grounding,
        transitions: Transitions,
        nodes: Nodes,
        rng: np.random.Generator,
    ) -> Plan:
        settings, actions = self.settings, actions_of(grounding.action_space)
        if not isinstance(actions, DiscreteActions):
            raise AgentError(
                f"afscq-diverse identifies a few discrete actions, not {grounding.action_space}: use afscq."
            )
        decoder, labels = RidgeDecoder.from_labels(transitions, grounding), grounding.labels

        # Factorise each site's next-state distributions into kernels and the demonstrators' policies.
        surveyed = survey(
            transitions,
            data.demonstrator_ids,
            actions.count,
            settings.significance,
            settings.region_size,
            rng,
        )

        # Align the latent actions from site to site, and anchor them to the real ones with the labels.
        alignment = align(surveyed, transitions, actions.count)
        guesses = np.eye(actions.count)[decoder.vectors(transitions.states, transitions.moves).argmax(axis=1)]
        shares = anchor(alignment, labels.transitions, actions.to_vectors(labels.actions), guesses)

        # Plan by backing up expectations under those kernels.
        # Kernels identified on a region hold for its states. One finite state says nothing of another.
        weights = outcome_weights(nodes, transitions, shares, 0 if surveyed.finite else settings.prior, rng)
        plan = TablePlan.solve(nodes, weights, transitions, actions, settings.discount, decoder)

        # Without a choice, a node is worth what the demonstrators got there; the fallback imitates them.
        no_choice = alignment.components < 0
        votes = np.bincount(nodes.snap(transitions.states), np.where(no_choice, 1, -1), len(nodes))
        plan.aims[votes > 0] = -1
        unanchored = ~no_choice & ~np.isin(alignment.components, alignment.components[labels.transitions])
        return IdentifiedPlan(
            **vars(plan),
            shares=shares,
            no_choice=float(no_choice.mean()),
            unanchored=float(unanchored.mean()),
        )

    def latent_actions(self) -> Array:
        plan = self.fitted.plan
        assert isinstance(plan, IdentifiedPlan)
        return plan.shares
