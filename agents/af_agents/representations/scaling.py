"""The encoder that learns nothing but units."""

from dataclasses import dataclass

import numpy as np

from af_agents.storable import storable
from af_datasets.types import ActionFreeData, Array, Observations


@storable
@dataclass(frozen=True)
class StepScaled:
    """State vectors as they are, each coordinate in units of its longest ordinary step."""

    scale: Array

    @classmethod
    def fit(cls, data: ActionFreeData) -> "StepScaled":
        states = as_vectors(data.observations)
        changes = np.abs(states[data.rows + 1] - states[data.rows]).T
        return cls(np.array([np.quantile(c[c > 0], 0.99) if c.any() else 1.0 for c in changes]))

    def __call__(self, observations: Observations) -> Array:
        return as_vectors(observations) / self.scale


def as_vectors(observations: Observations) -> Array:
    return np.asarray(observations, dtype=np.float64).reshape(len(observations), -1)
