"""`iql`: implicit Q-learning (Kostrikov, Nair and Levine 2022)."""

import torch
from torch import Tensor

from af_agents.action_spaces import Actions
from af_agents.latent import Transitions
from af_agents.networks import Net, expectile_loss, regress, steps_for
from af_agents.policies import Deterministic
from af_agents.proposing.critic import preferences
from af_agents.rivals.learner import Learner
from af_agents.rivals.q_functions import Replay, TwinQ
from af_agents.settings import IQLSettings
from af_agents.training.loop import minimise
from af_datasets.types import Labels


class IQL(Learner[IQLSettings]):
    name = "iql"
    defaults = IQLSettings()
    uses_actions = True

    def _learn(
        self, transitions: Transitions, labels: Labels, actions: Actions, seed: int
    ) -> tuple[Deterministic, None]:
        settings, labelled = self.settings, transitions.take(labels.transitions)
        latents, taken = labelled.sources, actions.to_vectors(labels.actions)
        replay, q, value = (
            Replay.of(labelled, taken, settings.discount),
            TwinQ(latents, taken),
            Net(latents, 1),
        )

        def loss_at(step: int) -> Tensor:
            q.follow(step, settings.target_rate)
            batch = replay.batch()
            with torch.no_grad():
                backed_up = batch.rewards + batch.discounts * value(batch.targets)[:, 0]
            shortfalls = q.cautious(batch.sources, batch.actions) - value(batch.sources)[:, 0]
            errors = q(batch.sources, batch.actions) - backed_up
            return expectile_loss(shortfalls, settings.expectile) + errors.square().mean()

        minimise("critic", loss_at, [q, value], steps_for(len(latents), settings.critic_steps), 1e-3)
        with torch.no_grad():
            advantages = q.cautious(replay.sources, replay.actions) - value(replay.sources)[:, 0]
        weights = preferences(advantages.numpy(force=True), settings.temperature)
        steps = steps_for(len(latents), settings.policy_steps)
        return Deterministic(
            regress("policy", latents, taken, steps, (settings.width,) * 2, weights), actions
        ), None
