"""`bc`, and `bco`: behavioural cloning from observation (Torabi, Warnell and Stone 2018)."""

import numpy as np

from af_agents.action_spaces import DiscreteActions
from af_agents.inference import Inference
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
    defaults = BCOSettings(focus=0)
    needs_rewards = False

    def _learn(self, lesson: Lesson) -> Learned:
        settings, actions = self.settings, lesson.actions
        inferred = Inference.fit(lesson.transitions, lesson.demonstrators, lesson.labels, actions, settings)
        shares = probabilities(inferred.logged) if isinstance(actions, DiscreteActions) else None
        wanted = inferred.logged if shares is None else shares
        return Learned(_clone(lesson, np.arange(len(wanted)), wanted, settings), inferred.corrector, shares)

    def latent_actions(self) -> Array | None:
        return self.fitted.learned.shares


def _clone(lesson: Lesson, which: Array, wanted: Array, settings: PolicySettings) -> Policy:
    latents, steps = lesson.transitions.sources[which], steps_for(len(which), settings.policy_steps)
    network = regress("policy", latents, wanted, steps, (settings.width,) * 2, lesson.emphasis[which])
    if isinstance(lesson.actions, DiscreteActions):
        return Sampling(network, lesson.actions, lesson.seed)
    return Deterministic(network, lesson.actions)
