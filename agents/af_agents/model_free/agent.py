"""The agent around a policy: encode the observation, and ask the policy."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
from pydantic import Field

from af_agents.common.baseline import Baseline, Settings, required_labels, single_threaded
from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Actions, DiscreteActions, Transitions, actions_of, observed
from af_agents.encoders.encode import Encoder, EncoderSettings, encoded, encoder_applicable, may_see_labels
from af_agents.errors import require_rewards
from af_agents.training.context import seeded
from af_agents.training.policies import (
    CategoricalPolicy,
    Focus,
    Policy,
    PolicySettings,
    counting_visits,
    policy_network,
    policy_of,
)
from af_datasets.types import Action, ActionFreeData, Array, Grounding, Labels


class ModelFreeSettings(PolicySettings, EncoderSettings):
    """What every agent without a graph takes."""

    focus: float | None = Field(default=None, ge=0, le=100)

    @property
    def samples(self) -> bool:
        return False


class CloningSettings(ModelFreeSettings):
    focus: float = Field(default=0.0, ge=0, le=100)
    sample: bool = True

    @property
    def samples(self) -> bool:
        return self.sample


AnySettingsT = TypeVar("AnySettingsT", bound=Settings)
SettingsT = TypeVar("SettingsT", bound=ModelFreeSettings)


@dataclass(frozen=True)
class TrainingData:
    transitions: Transitions
    labels: Labels
    action_space: Actions
    focus: Focus  # of each transition, for a policy
    seed: int
    encoder_saw_labels: bool

    def labelled(self) -> tuple[Transitions, Array, Array]:
        """The labelled transitions, their actions as vectors, and their sample weights."""
        which, actions = self.labels.transitions, self.action_space.to_vectors(self.labels.actions)
        return self.transitions.take(which), actions, self.focus.weights[which]

    def clone(
        self,
        states: Array,
        actions: Array,
        focus: Focus,
        settings: ModelFreeSettings,
        weights: Array | float = 1.0,
    ) -> Policy:
        """Weighted behavioural cloning. Discrete actions are one-hot."""
        space = self.action_space
        network = policy_network(states, actions, focus, settings, weights, space=space)
        samples = isinstance(space, DiscreteActions) and settings.samples
        return policy_of(network, space, settings, self.seed, samples)


class Correction(Protocol):
    def around(self, policy: Policy) -> Policy:
        """The corrected policy, for one episode."""


@storable
@dataclass(frozen=True)
class Learned:
    policy: Policy
    corrector: Correction | None = None
    shares: Array | None = None  # of discrete actions, where they were inferred for each transition


@storable
@dataclass(frozen=True)
class ModelFreeState:
    encoder: Encoder
    learned: Learned


class PolicyAgent(Baseline[AnySettingsT, ModelFreeState]):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.reset()

    @property
    def adapts(self) -> bool:
        return self.state is not None and self.state.learned.corrector is not None

    def episode_policy(self) -> Policy:
        """What acts in one episode. It may remember that episode's steps."""
        learned = self.fitted.learned
        return (
            learned.corrector.around(learned.policy) if learned.corrector else counting_visits(learned.policy)
        )

    def reset(self) -> None:
        self._policy: Policy | None = None

    def act(self, observation: Array) -> Action:
        if self._policy is None:
            self._policy = self.episode_policy()
        return self._policy(self.fitted.encoder(np.asarray(observation)[None])[0])


class ModelFreeAgent(PolicyAgent[SettingsT], ABC):
    needs_rewards: ClassVar[bool] = True

    @abstractmethod
    def learn(self, data: TrainingData) -> Learned:
        """The algorithm. It runs with torch seeded, and on the device."""

    def applicable(self, space: Actions) -> dict[str, bool]:
        """Whether each setting has an effect, for those that have none with some actions."""
        discrete = isinstance(space, DiscreteActions)
        return {"sample": discrete, "visit_counter": discrete and not self.settings.samples}

    def episode_policy(self) -> Policy:
        policy = self.fitted.learned.policy
        samples = isinstance(policy, CategoricalPolicy) and self.settings.samples
        return policy if samples else super().episode_policy()

    def studied(self, data: ActionFreeData, labels: Labels, focus: Focus) -> tuple[Labels, Focus]:
        """The part of the data that it learns from, which the labels refer to, and its focus."""
        return replace(labels, data=data), focus

    def fit(self, data: ActionFreeData, grounding: Grounding, seed: int) -> None:
        whole, last = data, grounding.last_actions
        data, grounding = observed(data, grounding)
        with single_threaded():
            if self.needs_rewards or self.settings.focus:
                require_rewards(self.name, data.has_rewards)
            labels, space = required_labels(grounding), actions_of(grounding.action_space)
            labels, focus = self.studied(data, labels, Focus.of(data, self.settings.focus or 0))
            data = labels.data
            self.warn_of_unused(encoder_applicable(data, self.settings) | self.applicable(space))
            encoder, latents = encoded(data, self.settings, seed, Grounding(grounding.action_space, labels))
            if last and data is whole.observed:
                # Cloning and Q-learning read no state after a termination.
                which = np.append(np.flatnonzero(whole.has_next)[labels.transitions], last.transitions)
                data, focus = whole, Focus.of(whole, self.settings.focus or 0)
                labels = Labels(whole, which, np.concatenate([labels.actions, last.actions]))
            training = TrainingData(
                Transitions.of(data, latents),
                labels,
                space,
                focus,
                int(seed),
                may_see_labels(data, self.settings),
            )
            with seeded(seed):
                self.state = ModelFreeState(encoder, self.learn(training))
        self.reset()
