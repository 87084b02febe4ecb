"""`iql`: implicit Q-learning (Kostrikov, Nair and Levine 2022)."""

from collections import Counter

import numpy as np
import torch
from torch import Tensor

from af_agents.action_spaces import DiscreteActions
from af_agents.networks import BATCH, Net, expectile_loss, regress, steps_for
from af_agents.policies import Deterministic, Sampling
from af_agents.proposing.critic import preferences
from af_agents.rivals.learner import Learned, Learner, Lesson
from af_agents.rivals.q_functions import Replay, TwinQ
from af_agents.settings import IQLSettings
from af_agents.training.loop import minimise
from af_datasets.types import Action, Array

_GREEDY_VISITS = 2


class IQL(Learner[IQLSettings]):
    name = "iql"
    defaults = IQLSettings()
    uses_actions = True

    def _learn(self, lesson: Lesson) -> Learned:
        settings, labels, actions = self.settings, lesson.labels, lesson.actions
        labelled = lesson.transitions.take(labels.transitions)
        latents, taken = labelled.sources, actions.to_vectors(labels.actions)
        replay, q, value = (
            Replay.of(labelled, taken, settings.discount),
            TwinQ(latents, taken),
            Net(latents, 1),
        )

        def loss_at(step: int) -> Tensor:
            q.follow(step, settings.target_rate)
            batch = replay.batch(torch.randint(len(latents), (BATCH,)))
            with torch.no_grad():
                backed_up = batch.rewards + batch.discounts * value(batch.targets)[:, 0]
            shortfalls = q.cautious(batch.sources, batch.actions) - value(batch.sources)[:, 0]
            errors = q(batch.sources, batch.actions) - backed_up
            return expectile_loss(shortfalls, settings.expectile) + errors.square().mean()

        minimise("critic", loss_at, [q, value], steps_for(len(latents), settings.critic_steps), 1e-3)
        with torch.no_grad():
            advantages = q.cautious(replay.sources, replay.actions) - value(replay.sources)[:, 0]
        discrete = isinstance(actions, DiscreteActions)
        temperature = settings.discrete_temperature if discrete else settings.temperature
        weights = preferences(advantages.numpy(force=True), temperature)
        weights = weights * lesson.emphasis[labels.transitions]
        steps = steps_for(len(latents), settings.policy_steps)
        policy = regress("policy", latents, taken, steps, (settings.width,) * 2, weights)
        return Learned(Sampling(policy, actions, lesson.seed) if discrete else Deterministic(policy, actions))

    def reset(self) -> None:
        super().reset()
        self._visits: Counter[bytes] = Counter()

    def act(self, observation: Array) -> Action:
        """The likeliest discrete action, until a state keeps coming back: it may lead in a circle."""
        policy = self.fitted.learned.policy
        if isinstance(policy, Sampling):
            latent = self.fitted.encoder(np.asarray(observation)[None])[0]
            self._visits[latent.tobytes()] += 1
            if self._visits[latent.tobytes()] <= _GREEDY_VISITS:
                return Deterministic(policy.network, policy.actions)(latent)
        return super().act(observation)
