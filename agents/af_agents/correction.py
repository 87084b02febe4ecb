"""Cancels an inverse model's bias while acting, as a disturbance observer does."""

from dataclasses import dataclass

import numpy as np

from af_agents.action_models import InverseModel
from af_agents.action_spaces import BoxActions
from af_agents.storable import storable
from af_datasets.types import Action, Array

_LARGEST = 0.125  # of the action's range. Where an action has no effect, the correction would keep growing.


@storable
@dataclass(frozen=True)
class Corrector:
    """A policy learned from inferred actions inherits the inverse model's errors.

    Those change slowly along a trajectory. The agent knows its own last action, so it sees the last
    error, and adds that to the next action.
    """

    inverse: InverseModel
    gain: float

    def __call__(self, before: Array, taken: Action, latent: Array, wanted: Action) -> Action:
        box = self.inverse.actions
        assert isinstance(box, BoxActions)
        error = np.ravel(taken) - self.inverse.vectors(before[None], latent[None])[0]
        limit = _LARGEST * (box.high - box.low).ravel()
        return box.to_action(np.ravel(wanted) + (self.gain * error).clip(-limit, limit))


class LastStep:
    """What a corrector has to remember within one episode."""

    def __init__(self) -> None:
        self._step: tuple[Array, Action] | None = None

    def corrected(self, corrector: Corrector | None, latent: Array, wanted: Action) -> Action:
        action = corrector(*self._step, latent, wanted) if corrector and self._step else wanted
        self._step = latent, np.array(action)
        return action
