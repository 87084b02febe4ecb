"""Action spaces as vectors, so that one regression serves discrete and continuous control."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from af_agents.common.checkpoint import storable
from af_agents.errors import AgentError
from af_datasets.types import Array

_LEVELS = 256  # at least, across the range of a continuous action


@storable
@dataclass(frozen=True)
class DiscreteActions:
    count: int
    first: int

    def to_vectors(self, actions: Array) -> Array:
        return np.eye(self.count)[actions - self.first]

    def bounded(self, vectors: Array) -> Array:
        return vectors.clip(0, 1)

    def to_action(self, vector: Array) -> int:
        return self.first + int(vector.argmax())

    def sample(self, rng: np.random.Generator) -> int:
        return self.first + int(rng.integers(self.count))


@storable
@dataclass(frozen=True)
class BoxActions:
    low: Array
    high: Array

    def to_vectors(self, actions: Array) -> Array:
        return actions.reshape(len(actions), -1).astype(np.float64)

    def bounded(self, vectors: Array) -> Array:
        return vectors.clip(self.low.ravel(), self.high.ravel())

    def to_action(self, vector: Array) -> Array:
        rounded = np.round(vector.reshape(self.low.shape) / self._grain) * self._grain
        return np.clip(rounded, self.low, self.high).astype(self.low.dtype)

    @cached_property
    def _grain(self) -> Array:
        """A power of two. Its multiples compress well, which keeps the traces of a run small."""
        return 2.0 ** np.floor(np.log2(np.maximum(self.high - self.low, 1e-12) / _LEVELS))

    def sample(self, rng: np.random.Generator) -> Array:
        return self.to_action(rng.uniform(self.low, self.high))


Actions = DiscreteActions | BoxActions


def actions_of(space: gym.Space[Any]) -> Actions:
    if isinstance(space, gym.spaces.Discrete):
        return DiscreteActions(int(space.n), int(space.start))
    if isinstance(space, gym.spaces.Box) and space.is_bounded():
        return BoxActions(space.low, space.high)
    raise AgentError(f"The baselines need a Discrete or bounded Box action space, not {space}.")
