"""`afscq-diverse`: an outcome is a choice only where the demonstrators' differences show it to be one."""

from dataclasses import dataclass

import numpy as np

from af_agents.action_spaces import DiscreteActions, actions_of
from af_agents.errors import AgentError
from af_agents.identify.alignment import align, anchor
from af_agents.identify.sites import survey
from af_agents.latent import Transitions
from af_agents.outcomes import outcome_weights
from af_agents.planner import Plan, Planner
from af_agents.settings import DiverseSettings
from af_agents.stages.actuate import RidgeDecoder
from af_agents.stages.retrieve import Nodes
from af_agents.storable import storable
from af_agents.table_plan import TablePlan
from af_datasets.types import ActionFreeData, Array, Grounding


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

    def _plan(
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

        surveyed = survey(
            transitions,
            data.demonstrator_ids,
            actions.count,
            settings.significance,
            settings.region_size,
            rng,
        )
        alignment = align(surveyed, transitions, actions.count)
        guesses = np.eye(actions.count)[
            decoder.vectors(transitions.sources, transitions.moves).argmax(axis=1)
        ]
        shares = anchor(alignment, labels.transitions, actions.to_vectors(labels.actions), guesses)

        # Kernels identified on a region hold for its states. One finite state says nothing of another.
        weights = outcome_weights(nodes, transitions, shares, 0 if surveyed.finite else settings.prior, rng)
        plan = TablePlan.solve(nodes, weights, transitions, actions, settings.discount, decoder)

        # Without a choice, a node is worth what the demonstrators got there; the fallback imitates them.
        no_choice = alignment.components < 0
        votes = np.bincount(nodes.snap(transitions.sources), np.where(no_choice, 1, -1), len(nodes))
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
