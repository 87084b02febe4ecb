"""`cql`: conservative Q-learning (Kumar, Zhou, Tucker and Levine 2020)."""

import torch
from torch import Tensor, nn

from af_agents.action_spaces import BoxActions, DiscreteActions
from af_agents.networks import BATCH, Net, regress, sampler, steps_for, tensor
from af_agents.policies import Deterministic
from af_agents.rivals.learner import Learned, Learner, Lesson
from af_agents.rivals.q_functions import Replay, TwinQ
from af_agents.settings import CQLSettings
from af_agents.training.loop import minimise
from af_datasets.types import Array

# The paper's soft maximum is meant for values of about 100, and ours are of about 1.
_SOFTNESS = 0.01
_NEAR_POLICY = 0.15  # the spread of sampled actions, as a share of their range


class CQL(Learner[CQLSettings]):
    name = "cql"
    defaults = CQLSettings()
    uses_actions = True

    def _learn(self, lesson: Lesson) -> Learned:
        labels, actions = lesson.labels, lesson.actions
        labelled, taken = lesson.transitions.take(labels.transitions), actions.to_vectors(labels.actions)
        replay, q = Replay.of(labelled, taken, self.settings.discount), TwinQ(labelled.sources, taken)
        if isinstance(actions, DiscreteActions):
            return Learned(self._among_all(labelled.sources, replay, q, actions))
        emphasis = lesson.emphasis[labels.transitions]
        return Learned(self._with_actor(labelled.sources, replay, q, actions, emphasis))

    def _critic_loss(self, q: TwinQ, batch: Replay, onward: Tensor, rivals: Tensor) -> Tensor:
        """The Bellman error, and how far a soft maximum over `rivals` and the logged action exceeds that."""
        options = torch.cat([batch.actions[None], rivals])
        values = q(batch.sources.expand(len(options), -1, -1), options)
        excess = _SOFTNESS * (values / _SOFTNESS).logsumexp(dim=1) - values[:, 0]
        errors = values[:, 0] - (batch.rewards + batch.discounts * onward)
        return errors.square().mean() + self.settings.conservatism * _SOFTNESS * excess.mean()

    def _among_all(self, latents: Array, replay: Replay, q: TwinQ, actions: DiscreteActions) -> Deterministic:
        settings, every = self.settings, torch.eye(actions.count)[:, None]

        def values_at(states: Tensor) -> Tensor:
            return q.cautious(states.expand(len(every), -1, -1), every.expand(-1, len(states), -1))

        def loss_at(step: int) -> Tensor:
            q.follow(step, settings.target_rate)
            batch = replay.batch(torch.randint(len(latents), (BATCH,)))
            rivals = every.expand(-1, len(batch.sources), -1)
            return self._critic_loss(q, batch, values_at(batch.targets).amax(dim=0), rivals)

        minimise("critic", loss_at, [q], steps_for(len(latents), settings.critic_steps), 1e-3)
        best = actions.to_vectors(values_at(replay.sources).argmax(dim=0).numpy(force=True) + actions.first)
        steps = steps_for(len(latents), settings.policy_steps)
        return Deterministic(regress("policy", latents, best, steps, (settings.width,) * 2), actions)

    def _with_actor(
        self, latents: Array, replay: Replay, q: TwinQ, actions: BoxActions, emphasis: Array
    ) -> Deterministic:
        settings, low, high = self.settings, tensor(actions.low.ravel()), tensor(actions.high.ravel())
        actor, draw = Net(latents, len(low), (settings.width,) * 2), sampler(emphasis)
        action_unit = float(replay.actions.var(dim=0, correction=0).mean()) or 1.0

        def loss_at(step: int) -> Tensor:
            q.follow(step, settings.target_rate)
            batch = replay.batch(draw())
            wanted = actor(batch.sources)
            chosen = wanted.clamp(low, high)
            with torch.no_grad():
                onward = q.cautious(batch.targets, actor(batch.targets).clamp(low, high))
                near = (chosen + _NEAR_POLICY * (high - low) * torch.randn_like(chosen)).clamp(low, high)
                rivals = torch.stack([chosen, near, low + (high - low) * torch.rand_like(chosen)])
            gain = q.cautious(batch.sources, chosen).mean() / _SOFTNESS
            straying = nn.functional.mse_loss(wanted, batch.actions) / action_unit
            return self._critic_loss(q, batch, onward, rivals) + settings.cloning * straying - gain

        minimise(
            "critic and actor", loss_at, [q, actor], steps_for(len(latents), settings.critic_steps), 2e-3
        )
        return Deterministic(actor.frozen(), actions)
