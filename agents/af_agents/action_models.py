"""Forward and inverse models learned from true actions.

The reachability test follows StaCQ (Hepburn, Jin and Montana, arXiv 2405.14374).
"""

from dataclasses import dataclass

import numpy as np

from af_agents.action_spaces import Actions
from af_agents.latent import Transitions
from af_agents.networks import MLP, regress
from af_agents.storable import storable
from af_datasets.types import Action, Array

_DECAY_TIMES_LABELS = 1000
_LARGEST_DECAY = 0.5


@storable
@dataclass(frozen=True)
class InverseModel:
    network: MLP
    actions: Actions

    @classmethod
    def fit(
        cls, labelled: Transitions, taken: Array, actions: Actions, steps: int, decay: float | None = None
    ) -> "InverseModel":
        inputs = np.hstack([labelled.sources, labelled.moves])
        if decay is None:
            # A few labels are soon learned by heart, and the fewer they are the more decay they need.
            decay = min(_DECAY_TIMES_LABELS / len(inputs), _LARGEST_DECAY)
        return cls(regress("inverse model", inputs, actions.to_vectors(taken), steps, decay=decay), actions)

    def vectors(self, sources: Array, targets: Array) -> Array:
        return self.actions.bounded(self.network(sources, targets - sources))

    def __call__(self, source: Array, target: Array) -> Action:
        return self.actions.to_action(self.vectors(source[None], target[None])[0])


@storable
@dataclass(frozen=True)
class PredictedMiss:
    """As a score: the worst miss, over models and coordinates, as a share of the one-step range."""

    inverse: InverseModel
    forwards: list[MLP]
    step_range: Array

    @classmethod
    def fit(
        cls, labelled: Transitions, actions: Array, inverse: InverseModel, members: int, steps: int
    ) -> "PredictedMiss":
        """`actions` are vectors: true ones, or those that the inverse model infers."""
        step_range = np.maximum(np.ptp(labelled.moves, axis=0), 1e-6)
        inputs = np.hstack([labelled.sources, actions])
        forwards = [
            regress("forward model", inputs, labelled.moves / step_range, steps, hidden=(96, 96, 96))
            for _ in range(members)
        ]
        return cls(inverse, forwards, step_range)

    def __call__(self, sources: Array, targets: Array) -> Array:
        actions, wanted = self.inverse.vectors(sources, targets), (targets - sources) / self.step_range
        return np.abs([forward(sources, actions) - wanted for forward in self.forwards]).max(axis=(0, 2))
