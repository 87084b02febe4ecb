"""An evaluation episode that can be put to a policy again: the same observations, with the same noise."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from af_bench.evaluation.actions import checked_action
from af_bench.evaluation.entropy import Entropy
from af_bench.evaluation.noise import Bookmark
from af_bench.evaluation.rollouts import Rollout, play
from af_bench.evaluation.testbed import Testbed
from af_datasets.types import Action, Array

_MOST_STEPS = 1000  # whose observations are kept
_ROUNDING = 1e-3  # of an action's size, plus its range where that is below 1


@dataclass
class Retake:
    testbed: Testbed
    episode: int
    env_seed: int
    noise: Bookmark
    _entropy: Entropy = field(default_factory=Entropy)
    _steps: list[tuple[Array, Action]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self._steps)

    def record(self, agent: Any, faulty: set[str]) -> Rollout:
        def act(observation: Array) -> Action:
            action = checked_action(agent.act(observation.copy()), self.testbed.env.action_space)
            if len(self._steps) < _MOST_STEPS:
                self._steps.append((observation, action))
            return action

        with self._entropy.recorded():
            return play(self.testbed, agent, self.env_seed, faulty, act)

    def changed_steps(self, agent: Any, faulty: set[str]) -> Array:
        """For each step, whether the agent now takes another action.

        The environment gets the recorded actions, so one difference, or a rounding error, causes no other.
        """
        space, changed = self.testbed.env.action_space, list[bool]()

        def act(_: Array) -> Action:
            observation, earlier = self._steps[len(changed)]
            changed.append(_differ(checked_action(agent.act(observation.copy()), space), earlier, space))
            return earlier

        self.noise.go_back()
        with self._entropy.repeated():
            play(self.testbed, agent, self.env_seed, faulty, act, steps=len(self))
        return np.pad(np.array(changed), (0, len(self) - len(changed)))


def _differ(action: Action, earlier: Action, space: gym.Space[Any]) -> bool:
    if not (isinstance(space, gym.spaces.Box) and np.issubdtype(space.dtype, np.floating)):
        return not np.array_equal(action, earlier)
    ranges = np.minimum(space.high.astype(float) - space.low, 1)
    return bool((np.abs(np.subtract(action, earlier)) > _ROUNDING * (ranges + np.abs(earlier))).any())
