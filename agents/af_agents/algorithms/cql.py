"""`cql`: conservative Q-learning (Kumar, Zhou, Tucker and Levine 2020), in its variant CQL(H)."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from af_agents.common.baseline import Count
from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Actions, BoxActions, DiscreteActions, Transitions
from af_agents.model_free.agent import Learned, ModelFreeAgent, ModelFreeSettings, TrainingData
from af_agents.training.critics import Batch, TwinQ, decided_focus, fit_values, td_errors
from af_agents.training.loop import minimise
from af_agents.training.networks import BATCH, MLP, Net, sampler, steps_for
from af_agents.training.policies import Focus, Policy
from af_datasets.types import Array

_CRITIC_STEPS = 6000
# The paper's soft maximum and entropy bonus are meant for values of about 100, and ours are of about 1.
_SOFTNESS = 0.01
_LOG_SPREADS = (-5.0, 1.0)


class CQLSettings(ModelFreeSettings):
    discount: float = Field(default=0.99, gt=0, lt=1)
    critic_steps: Count = None
    target_rate: float = Field(default=0.05, gt=0, le=1)
    fourier_features: int = Field(default=32, ge=0)
    conservatism: float = Field(default=5.0, ge=0)
    action_samples: int = Field(default=2, ge=1)
    warm_up: float = Field(default=0.25, ge=0, le=1)


@storable
@dataclass(frozen=True)
class SquashedPolicy:
    """The mode of a `GaussianActor`, before the squashing."""

    network: MLP
    actions: BoxActions

    def __call__(self, latent: Array) -> Array:
        low, high = self.actions.low.ravel(), self.actions.high.ravel()
        unit = np.tanh(self.network(latent[None])[0, : len(low)])
        return self.actions.to_action(low + (high - low) * (unit + 1) / 2)


class GaussianActor(nn.Module):
    """A Gaussian that tanh squashes into [-1, 1], with the temperature of its entropy bonus."""

    def __init__(self, states: Array, size: int, width: int) -> None:
        super().__init__()
        self.net, self.log_temperature = Net(states, 2 * size, (width,) * 2), nn.Parameter(torch.zeros(()))

    def forward(self, states: Tensor) -> torch.distributions.Normal:
        means, log_spreads = self.net(states).chunk(2, dim=-1)
        return torch.distributions.Normal(means, log_spreads.clamp(*_LOG_SPREADS).exp(), validate_args=False)


def squashed(normal: torch.distributions.Normal, unsquashed: Tensor) -> tuple[Tensor, Tensor]:
    """The actions, and their log densities."""
    log_slopes = 2 * (math.log(2) - unsquashed - nn.functional.softplus(-2 * unsquashed))
    return unsquashed.tanh(), (normal.log_prob(unsquashed) - log_slopes).sum(dim=-1)  # type: ignore[no-untyped-call]


class CQL(ModelFreeAgent[CQLSettings]):
    name = "cql"
    defaults = CQLSettings()
    uses_actions = True

    def q_loss(
        self,
        q: TwinQ,
        batch: Batch,
        next_values: Tensor,
        sampled_actions: Tensor,
        log_densities: Tensor | None = None,
    ) -> Tensor:
        """The TD error, and how far the soft maximum of Q(s, ·) exceeds the logged action's value.

        With their densities, the samples estimate that maximum by importance sampling. Without, it is taken
        over them and the logged action.
        """
        actions = torch.cat([batch.actions[None], sampled_actions])
        values = q(batch.states.expand(len(actions), -1, -1), actions)
        logits = values / _SOFTNESS if log_densities is None else values[:, 1:] / _SOFTNESS - log_densities
        penalty = _SOFTNESS * logits.logsumexp(dim=1) - values[:, 0]
        td_errors = values[:, 0] - (batch.rewards + batch.discounts * next_values)
        return td_errors.square().mean() + self.settings.conservatism * _SOFTNESS * penalty.mean()

    def learn(self, data: TrainingData) -> Learned:
        settings, space, (labelled, actions, _) = self.settings, data.action_space, data.labelled()
        states, steps = labelled.states, steps_for(len(actions), settings.critic_steps, _CRITIC_STEPS)
        weights = self._sample_weights(data, labelled)
        if isinstance(space, BoxActions):
            low, high = space.low.ravel(), space.high.ravel()
            actions = 2 * (actions - low) / np.maximum(high - low, 1e-12) - 1
        dataset = Batch.of(labelled, actions, settings.discount)
        q = TwinQ(states, actions, settings.fourier_features)
        if isinstance(space, DiscreteActions):
            return Learned(self._discrete(data, states, dataset, q, space, weights, steps))
        return Learned(self._sac(states, dataset, q, space, weights, steps))

    def _sample_weights(self, data: TrainingData, labelled: Transitions) -> Array:
        """Q trains under them, so it cannot decide the focus. State values of their own do."""
        settings, advantages = self.settings, np.zeros(len(labelled.rows))
        if settings.focus is None and not labelled.finite:
            value = fit_values(labelled, settings.discount, steps=settings.critic_steps)
            advantages = td_errors(labelled, value, settings.discount)
        labels, rng = data.labels, np.random.default_rng(data.seed)
        return decided_focus(
            labels.data, data.transitions, labels.transitions, advantages, settings.focus, rng
        )[0].weights

    def _discrete(
        self,
        data: TrainingData,
        states: Array,
        dataset: Batch,
        q: TwinQ,
        space: DiscreteActions,
        weights: Array,
        steps: int,
    ) -> Policy:
        """The penalty and the backup range over every action, and the policy clones the greedy one."""
        settings, every, draw = self.settings, torch.eye(space.count)[:, None], sampler(weights)

        def target_values(at: Tensor) -> Tensor:
            return q.min_target(at.expand(len(every), -1, -1), every.expand(-1, len(at), -1))

        def loss_at(step: int) -> Tensor:
            q.soft_update(step, settings.target_rate)
            batch = dataset.take(draw())
            next_values = target_values(batch.next_states).amax(dim=0)
            return self.q_loss(q, batch, next_values, every.expand(-1, BATCH, -1))

        minimise("critic", loss_at, [q], steps, 1e-3)
        greedy = space.to_vectors(target_values(dataset.states).argmax(dim=0).numpy(force=True) + space.first)
        return data.clone(states, greedy, Focus(weights, None), settings)

    def _sac(
        self, states: Array, dataset: Batch, q: TwinQ, space: BoxActions, weights: Array, steps: int
    ) -> Policy:
        """Soft actor-critic under the penalty. Actions are scaled to [-1, 1]."""
        settings, size, draw = self.settings, dataset.actions.shape[1], sampler(weights)
        actor, samples = GaussianActor(states, size, settings.width), torch.Size([settings.action_samples])
        warm_up = settings.warm_up * steps

        def loss_at(step: int) -> Tensor:
            q.soft_update(step, settings.target_rate)
            batch = dataset.take(draw())
            normal = actor(batch.states)
            actions, log_densities = squashed(normal, normal.rsample(samples))
            with torch.no_grad():
                next_normal = actor(batch.next_states)
                next_actions, next_log_densities = squashed(next_normal, next_normal.rsample(samples))
                next_values = q.min_target(batch.next_states, next_actions[0])
                uniform, flat = 2 * torch.rand_like(actions) - 1, -size * math.log(2)
                sampled = torch.cat([actions, next_actions, uniform])
                densities = torch.cat(
                    [log_densities, next_log_densities, torch.full_like(log_densities, flat)]
                )
            likelihood = squashed(normal, batch.actions.clamp(-0.999, 0.999).atanh())[1]
            gain = likelihood if step < warm_up else q.min_target(batch.states, actions[0]) / _SOFTNESS
            actor_loss = actor.log_temperature.detach().exp() * log_densities[0] - gain
            # The temperature steers the entropy to minus the number of the action's coordinates.
            temperature_loss = actor.log_temperature * (size - log_densities.detach().mean())
            return (
                self.q_loss(q, batch, next_values, sampled, densities) + actor_loss.mean() + temperature_loss
            )

        minimise("critic and actor", loss_at, [q, actor], steps, 2e-3)
        return SquashedPolicy(actor.net.frozen(), space)

    def applicable(self, space: Actions) -> dict[str, bool]:
        discrete = isinstance(space, DiscreteActions)
        of_cloning, of_actor = (
            ("policy_steps", "policy_decay", "input_spread", "sharing", "visit_counter"),
            ("action_samples", "warm_up"),
        )
        return dict.fromkeys(of_cloning, discrete) | dict.fromkeys(of_actor, not discrete)
