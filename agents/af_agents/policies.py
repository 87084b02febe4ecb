"""Networks from a latent to an action."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from af_agents.action_spaces import Actions
from af_agents.networks import MLP
from af_agents.storable import storable
from af_datasets.types import Action, Array


@storable
@dataclass(frozen=True)
class Deterministic:
    network: MLP
    actions: Actions

    def __call__(self, latent: Array) -> Action:
        return self.actions.to_action(self.network(latent[None])[0])

    def vector(self, latent: Array) -> Array:
        return self.actions.bounded(self.network(latent[None])[0])


@storable
@dataclass(frozen=True)
class Sampling:
    """The likeliest of several demonstrators' discrete actions may be to walk into a wall for ever."""

    network: MLP
    actions: Actions
    seed: int

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def __call__(self, latent: Array) -> Action:
        return self.actions.to_action(self._rng.multinomial(1, probabilities(self.network(latent[None])[0])))


def probabilities(scores: Array) -> Array:
    """Least squares on one-hot targets estimates probabilities, but may stray a little outside them."""
    positive = scores.astype(np.float64).clip(1e-9)
    return positive / positive.sum(axis=-1, keepdims=True)
