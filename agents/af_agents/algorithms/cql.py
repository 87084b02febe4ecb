"""`cql`: conservative Q-learning (Kumar, Zhou, Tucker and Levine 2020)."""

import torch
from pydantic import Field
from torch import Tensor, nn

from af_agents.common.action_spaces import BoxActions, DiscreteActions
from af_agents.model_free.agent import Learned, ModelFreeAgent, ModelFreeSettings, TrainingData
from af_agents.model_free.q_functions import Batch, TwinQ
from af_agents.training.loop import minimise
from af_agents.training.networks import BATCH, Net, regress, sampler, steps_for, tensor
from af_agents.training.policies import DeterministicPolicy
from af_datasets.types import Array

# The paper's soft maximum is meant for values of about 100, and ours are of about 1.
_SOFTNESS = 0.01
_NEAR_POLICY = 0.15  # the spread of sampled actions, as a share of their range


class CQLSettings(ModelFreeSettings):
    discount: float = Field(default=0.99, gt=0, lt=1)
    critic_steps: int = Field(default=6000, ge=1)
    target_rate: float = Field(default=0.05, gt=0, le=1)
    conservatism: float = Field(default=5.0, ge=0)
    cloning: float = Field(default=5.0, ge=0)


class CQL(ModelFreeAgent[CQLSettings]):
    name = "cql"
    defaults = CQLSettings()
    uses_actions = True

    def q_loss(self, q: TwinQ, batch: Batch, next_values: Tensor, sampled_actions: Tensor) -> Tensor:
        """The TD error, and how far a soft maximum over all these actions exceeds the logged one's value."""
        actions = torch.cat([batch.actions[None], sampled_actions])
        values = q(batch.states.expand(len(actions), -1, -1), actions)
        penalty = _SOFTNESS * (values / _SOFTNESS).logsumexp(dim=1) - values[:, 0]
        td_errors = values[:, 0] - (batch.rewards + batch.discounts * next_values)
        return td_errors.square().mean() + self.settings.conservatism * _SOFTNESS * penalty.mean()

    def learn(self, data: TrainingData) -> Learned:
        space, (labelled, actions, sample_weights) = data.action_space, data.labelled()
        dataset, q = Batch.of(labelled, actions, self.settings.discount), TwinQ(labelled.states, actions)
        if isinstance(space, DiscreteActions):
            return Learned(self._discrete(labelled.states, dataset, q, space))
        return Learned(self._continuous(labelled.states, dataset, q, space, sample_weights))

    def _discrete(
        self, states: Array, dataset: Batch, q: TwinQ, space: DiscreteActions
    ) -> DeterministicPolicy:
        """The penalty and the backup range over every action, and the policy clones the greedy one."""
        settings, every = self.settings, torch.eye(space.count)[:, None]

        def target_values(at: Tensor) -> Tensor:
            return q.min_target(at.expand(len(every), -1, -1), every.expand(-1, len(at), -1))

        def loss_at(step: int) -> Tensor:
            q.soft_update(step, settings.target_rate)
            batch = dataset.take(torch.randint(len(states), (BATCH,)))
            next_values = target_values(batch.next_states).amax(dim=0)
            return self.q_loss(q, batch, next_values, every.expand(-1, BATCH, -1))

        minimise("critic", loss_at, [q], steps_for(len(states), settings.critic_steps), 1e-3)
        greedy = space.to_vectors(target_values(dataset.states).argmax(dim=0).numpy(force=True) + space.first)
        steps = steps_for(len(states), settings.policy_steps)
        return DeterministicPolicy(regress("policy", states, greedy, steps, (settings.width,) * 2), space)

    def _continuous(
        self, states: Array, dataset: Batch, q: TwinQ, space: BoxActions, sample_weights: Array
    ) -> DeterministicPolicy:
        """An actor climbs Q, and is held near the logged actions by a cloning term."""
        settings, low, high = self.settings, tensor(space.low.ravel()), tensor(space.high.ravel())
        actor, draw = Net(states, len(low), (settings.width,) * 2), sampler(sample_weights)
        action_variance = float(dataset.actions.var(dim=0, correction=0).mean()) or 1.0

        def loss_at(step: int) -> Tensor:
            q.soft_update(step, settings.target_rate)
            batch = dataset.take(draw())
            unclamped = actor(batch.states)
            actions = unclamped.clamp(low, high)
            with torch.no_grad():
                next_values = q.min_target(batch.next_states, actor(batch.next_states).clamp(low, high))
                near = (actions + _NEAR_POLICY * (high - low) * torch.randn_like(actions)).clamp(low, high)
                sampled_actions = torch.stack([actions, near, low + (high - low) * torch.rand_like(actions)])
            actor_value = q.min_target(batch.states, actions).mean() / _SOFTNESS
            cloning_loss = nn.functional.mse_loss(unclamped, batch.actions) / action_variance
            q_loss = self.q_loss(q, batch, next_values, sampled_actions)
            return q_loss + settings.cloning * cloning_loss - actor_value

        minimise("critic and actor", loss_at, [q, actor], steps_for(len(states), settings.critic_steps), 2e-3)
        return DeterministicPolicy(actor.frozen(), space)
