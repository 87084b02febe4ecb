"""Cancels an inverse model's bias while acting, as a disturbance observer does."""

import numpy as np

from af_agents.action_models import InverseModel
from af_agents.action_spaces import BoxActions
from af_datasets.types import Action, Array

_LARGEST = 0.125  # of the action's range. Where an action has no effect, the correction would keep growing.


class Correction:
    """For one episode.

    A policy learned from inferred actions inherits the inverse model's errors, which change slowly along a
    trajectory. The agent knows its own last action, so it sees the last error, and adds that to the next.
    """

    def __init__(self, inverse: object, gain: float) -> None:
        self._inverse, self._gain = inverse, gain
        self._last: tuple[Array, Array] | None = None

    def __call__(self, latent: Array, action: Action) -> Action:
        inverse = self._inverse
        if not (self._gain and isinstance(inverse, InverseModel) and isinstance(inverse.actions, BoxActions)):
            return action
        if self._last is not None:
            before, taken = self._last
            error = taken - inverse.vectors(before[None], latent[None])[0]
            limit = _LARGEST * (inverse.actions.high - inverse.actions.low).ravel()
            action = inverse.actions.to_action(np.ravel(action) + (self._gain * error).clip(-limit, limit))
        self._last = latent, np.array(action).ravel()
        return action
