"""The agent around a policy: encode the observation, and ask the policy."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from af_agents.action_spaces import Actions, actions_of
from af_agents.baseline import Baseline
from af_agents.errors import require_rewards
from af_agents.latent import Transitions
from af_agents.proposing.plan import Policy
from af_agents.representations.encode import Encoder, encoded
from af_agents.settings import PolicySettings
from af_agents.stages.actuate import required_labels
from af_agents.storable import storable
from af_agents.training.devices import seeded
from af_datasets.types import Action, ActionFreeData, Array, Grounding, Labels

SettingsT = TypeVar("SettingsT", bound=PolicySettings)


@storable
@dataclass(frozen=True)
class LearnerState:
    encoder: Encoder
    policy: Policy
    shares: Array | None  # of discrete actions, where they were inferred for each transition


class Learner(Baseline[SettingsT, LearnerState], ABC):
    needs_rewards: ClassVar[bool] = True

    @abstractmethod
    def _learn(
        self, transitions: Transitions, labels: Labels, actions: Actions, seed: int
    ) -> tuple[Policy, Array | None]: ...

    def fit(self, data: ActionFreeData, grounding: Grounding, seed: int) -> None:
        if self.needs_rewards:
            require_rewards(self.name, data.has_rewards)
        labels, actions = required_labels(grounding), actions_of(grounding.action_space)
        encoder, latents = encoded(data, self.settings, seed)
        with seeded(seed):
            self.state = LearnerState(
                encoder, *self._learn(Transitions.of(data, latents), labels, actions, int(seed))
            )

    def act(self, observation: Array) -> Action:
        return self.fitted.policy(self.fitted.encoder(np.asarray(observation)[None])[0])
