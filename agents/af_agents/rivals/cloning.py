"""`bc`, and `bco`: behavioural cloning from observation (Torabi, Warnell and Stone 2018)."""

import numpy as np

from af_agents.action_models import InverseModel
from af_agents.action_spaces import DiscreteActions
from af_agents.correction import Corrector
from af_agents.networks import regress, steps_for
from af_agents.policies import Deterministic, Sampling, probabilities
from af_agents.proposing.plan import Policy
from af_agents.rivals.learner import Learned, Learner, Lesson
from af_agents.settings import BCOSettings, PolicySettings
from af_datasets.types import Array


class BC(Learner[PolicySettings]):
    name = "bc"
    defaults = PolicySettings(focus=0)
    uses_actions = True
    needs_rewards = False

    def _learn(self, lesson: Lesson) -> Learned:
        labels = lesson.labels
        return Learned(
            _clone(lesson, labels.transitions, lesson.actions.to_vectors(labels.actions), self.settings)
        )


class BCO(Learner[BCOSettings]):
    """An inverse model learned from the labels names every logged action, and a policy clones those."""

    name = "bco"
    defaults = BCOSettings(focus=0, correction=0)
    needs_rewards = False

    def _learn(self, lesson: Lesson) -> Learned:
        transitions, labels, actions, settings = (
            lesson.transitions,
            lesson.labels,
            lesson.actions,
            self.settings,
        )
        labelled = transitions.take(labels.transitions)
        inverse = InverseModel.fit(labelled, labels.actions, actions, settings)
        inferred = inverse.vectors(transitions.sources, transitions.targets).astype(float)
        inferred[labels.transitions] = actions.to_vectors(labels.actions)
        shares = probabilities(inferred) if isinstance(actions, DiscreteActions) else None
        policy = _clone(lesson, np.arange(len(inferred)), inferred if shares is None else shares, settings)
        return Learned(policy, Corrector.fit(inverse, labelled, labels.actions, settings), shares)

    def latent_actions(self) -> Array | None:
        return self.fitted.learned.shares


def _clone(lesson: Lesson, which: Array, wanted: Array, settings: PolicySettings) -> Policy:
    latents, steps = lesson.transitions.sources[which], steps_for(len(which), settings.policy_steps)
    network = regress("policy", latents, wanted, steps, (settings.width,) * 2, lesson.emphasis[which])
    if isinstance(lesson.actions, DiscreteActions):
        return Sampling(network, lesson.actions, lesson.seed)
    return Deterministic(network, lesson.actions)
