"""Forward models, which predict the next state from the action.

Their reachability test follows StaCQ (Hepburn, Jin and Montana, arXiv 2405.14374).
"""

from dataclasses import dataclass

import numpy as np

from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Transitions
from af_agents.dynamics.inverse_model import InverseModel
from af_agents.training.networks import MLP, regress
from af_datasets.types import Array


@storable
@dataclass(frozen=True)
class ForwardModels:
    """As a score: the worst miss, over models and coordinates, as a share of the one-step range."""

    inverse: InverseModel
    forwards: list[MLP]
    step_range: Array

    @classmethod
    def fit(
        cls, labelled: Transitions, actions: Array, inverse: InverseModel, members: int, steps: int
    ) -> "ForwardModels":
        """`actions` are vectors: true ones, or those that the inverse model infers."""
        step_range = np.maximum(np.ptp(labelled.moves, axis=0), 1e-6)
        inputs = np.hstack([labelled.states, actions])
        forwards = [
            regress("forward model", inputs, labelled.moves / step_range, steps, hidden=(96, 96, 96))
            for _ in range(members)
        ]
        return cls(inverse, forwards, step_range)

    def __call__(self, states: Array, next_states: Array) -> Array:
        actions, wanted = self.inverse.vectors(states, next_states), (next_states - states) / self.step_range
        return np.abs([forward(states, actions) - wanted for forward in self.forwards]).max(axis=(0, 2))
