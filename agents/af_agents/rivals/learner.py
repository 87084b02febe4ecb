"""The agent around a policy: encode the observation, and ask the policy."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from af_agents.action_spaces import Actions, DiscreteActions, actions_of
from af_agents.baseline import Baseline
from af_agents.correction import Corrector, LastStep
from af_agents.errors import require_rewards
from af_agents.latent import Transitions
from af_agents.proposing.focus import focus_weights
from af_agents.proposing.plan import Policy
from af_agents.representations.encode import Encoder, encoded
from af_agents.settings import PolicySettings
from af_agents.stages.actuate import required_labels
from af_agents.storable import storable
from af_agents.training.devices import seeded
from af_datasets.types import Action, ActionFreeData, Array, Grounding, Labels

SettingsT = TypeVar("SettingsT", bound=PolicySettings)


class Lesson(NamedTuple):
    """What a rival learns from."""

    transitions: Transitions
    demonstrators: Array
    labels: Labels
    actions: Actions
    emphasis: Array  # of each transition, for a policy
    seed: int


@storable
@dataclass(frozen=True)
class Learned:
    policy: Policy
    corrector: Corrector | None = None
    shares: Array | None = None  # of discrete actions, where they were inferred for each transition


@storable
@dataclass(frozen=True)
class LearnerState:
    encoder: Encoder
    learned: Learned


class Learner(Baseline[SettingsT, LearnerState], ABC):
    needs_rewards: ClassVar[bool] = True

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.reset()

    @abstractmethod
    def _learn(self, lesson: Lesson) -> Learned: ...

    def fit(self, data: ActionFreeData, grounding: Grounding, seed: int) -> None:
        if self.needs_rewards or self.settings.focus:
            require_rewards(self.name, data.has_rewards)
        labels, actions = required_labels(grounding), actions_of(grounding.action_space)
        encoder, latents = encoded(data, self.settings, seed)
        # Discrete actions are not averaged, so a policy can take each from whoever does best there.
        emphasis = focus_weights(data, 0 if isinstance(actions, DiscreteActions) else self.settings.focus)
        with seeded(seed):
            lesson = Lesson(
                Transitions.of(data, latents), data.demonstrator_ids, labels, actions, emphasis, int(seed)
            )
            self.state = LearnerState(encoder, self._learn(lesson))
        self.reset()

    def reset(self) -> None:
        self._last_step = LastStep()

    def act(self, observation: Array) -> Action:
        latent, learned = self.fitted.encoder(np.asarray(observation)[None])[0], self.fitted.learned
        return self._last_step.act(learned.policy, learned.corrector, latent)
