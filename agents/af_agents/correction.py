"""Cancels an inverse model's bias while acting, as a disturbance observer does."""

from dataclasses import dataclass

import numpy as np

from af_agents.action_models import InverseModel
from af_agents.action_spaces import BoxActions
from af_agents.latent import Transitions
from af_agents.settings import BCOSettings
from af_agents.storable import storable
from af_datasets.types import Action, Array

_LARGEST = 0.125  # of the action's range. Where an action has no effect, the correction would keep growing.
_FOLDS = 5
# The gain falls from 1 to 0 between these shares of held-out labels' variance that the model misses.
_UNEXPLAINED = (0.05, 0.22)


@storable
@dataclass(frozen=True)
class Corrector:
    """A policy learned from inferred actions inherits the inverse model's errors.

    Those change slowly along a trajectory. The agent knows its own last action, so it sees the last
    error, and adds that to the next action.
    """

    inverse: InverseModel
    gain: float

    @classmethod
    def fit(
        cls, inverse: InverseModel, labelled: Transitions, taken: Array, settings: BCOSettings
    ) -> "Corrector | None":
        if not isinstance(inverse.actions, BoxActions):
            return None
        gain = (
            _safe_gain(inverse, labelled, taken, settings)
            if settings.correction is None
            else settings.correction
        )
        return cls(inverse, gain) if gain else None

    def __call__(self, before: Array, taken: Action, latent: Array, wanted: Action) -> Action:
        box = self.inverse.actions
        assert isinstance(box, BoxActions)
        error = np.ravel(taken) - self.inverse.vectors(before[None], latent[None])[0]
        limit = _LARGEST * (box.high - box.low).ravel()
        return box.to_action(np.ravel(wanted) + (self.gain * error).clip(-limit, limit))


def _safe_gain(inverse: InverseModel, labelled: Transitions, taken: Array, settings: BCOSettings) -> float:
    """A noisy model's corrections do more harm than good."""
    testing = np.arange(len(taken)) % _FOLDS == 0
    if testing.all():
        return 0.0
    trial = InverseModel.fit(labelled.take(~testing), taken[~testing], inverse.actions, settings)
    test, true = labelled.take(testing), inverse.actions.to_vectors(taken[testing])
    error = np.square(trial.vectors(test.sources, test.targets) - true).mean()
    return float(np.interp(error / max(true.var(axis=0).mean(), 1e-12), _UNEXPLAINED, (1, 0)))


class LastStep:
    """What a corrector has to remember within one episode."""

    def __init__(self) -> None:
        self._step: tuple[Array, Action] | None = None

    def corrected(self, corrector: Corrector | None, latent: Array, wanted: Action) -> Action:
        action = corrector(*self._step, latent, wanted) if corrector and self._step else wanted
        self._step = latent, np.array(action)
        return action
