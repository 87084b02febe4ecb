"""From a few labels to an action for every logged step. `bco` and the AF-SCQ family share all of it."""

from dataclasses import dataclass

import numpy as np

from af_agents.action_models import InverseModel
from af_agents.action_spaces import Actions, BoxActions
from af_agents.correction import Corrector
from af_agents.latent import Transitions
from af_agents.networks import regress
from af_agents.settings import BCOSettings
from af_datasets.types import Array, Labels

_FOLDS = 5
# Each is a share of the variance of held-out labels that the inverse model misses.
_FULL_GAIN, _NOISY, _NO_GAIN = 0.05, 0.17, 0.22
_HEAVY_DECAY = 3.0
_MOVES_AHEAD = 3
_MOST_DEMONSTRATORS = 32


@dataclass(frozen=True)
class Inference:
    inverse: InverseModel
    logged: Array  # each transition's action, as a vector
    corrector: Corrector | None

    @classmethod
    def fit(
        cls,
        transitions: Transitions,
        demonstrators: Array,
        labels: Labels,
        actions: Actions,
        settings: BCOSettings,
    ) -> "Inference":
        labelled, taken, steps = transitions.take(labels.transitions), labels.actions, settings.inverse_steps
        testable = isinstance(actions, BoxActions) and len(labels) >= 2 * _FOLDS
        missed = _share_missed(labelled, taken, actions, steps) if testable else None
        if missed is not None and missed > _NOISY:
            inverse = InverseModel.fit(labelled, taken, actions, steps, _HEAVY_DECAY)
            inputs = _with_hindsight(transitions, demonstrators)
            wanted = actions.to_vectors(taken)
            network = regress(
                "hindsight model", inputs[labels.transitions], wanted, steps, decay=_HEAVY_DECAY
            )
            logged, gain = actions.bounded(network(inputs)), 0.0
        else:
            inverse = InverseModel.fit(labelled, taken, actions, steps)
            logged = inverse.vectors(transitions.sources, transitions.targets)
            gain = 0.0 if missed is None else float(np.interp(missed, (_FULL_GAIN, _NO_GAIN), (1, 0)))
        logged = logged.astype(np.float64)
        logged[labels.transitions] = actions.to_vectors(taken)
        gain = gain if settings.correction is None else settings.correction
        return cls(
            inverse, logged, Corrector(inverse, gain) if gain and isinstance(actions, BoxActions) else None
        )


def _share_missed(labelled: Transitions, taken: Array, actions: Actions, steps: int) -> float:
    testing = np.arange(len(taken)) % _FOLDS == 0
    trial = InverseModel.fit(labelled.take(~testing), taken[~testing], actions, steps)
    test, true = labelled.take(testing), actions.to_vectors(taken[testing])
    error = np.square(trial.vectors(test.sources, test.targets) - true).mean()
    return float(error / max(true.var(axis=0).mean(), 1e-12))


def _with_hindsight(transitions: Transitions, demonstrators: Array) -> Array:
    """Where one step shows little of its action, as in pictures, the next few and who took it show more."""
    places, episodes, columns = np.arange(len(demonstrators)), transitions.episode_ids, [transitions.sources]
    for ahead in range(_MOVES_AHEAD):
        later = np.minimum(places + ahead, len(places) - 1)
        columns.append(transitions.moves[later] * (episodes[later] == episodes)[:, None])
    if len(names := np.unique(demonstrators)) <= _MOST_DEMONSTRATORS:
        columns.append(demonstrators[:, None] == names)
    return np.hstack(columns, dtype=np.float32)
