"""The inverse dynamics model: from a few labels to an action for every logged step."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from af_agents.common.action_spaces import Actions, BoxActions
from af_agents.common.baseline import Settings
from af_agents.common.checkpoint import storable
from af_agents.common.transitions import Transitions
from af_agents.training.networks import MLP, regress
from af_agents.training.policies import Policy
from af_datasets.types import Action, Array, Labels

_DECAY_TIMES_LABELS = 1000
_LARGEST_DECAY = 0.5
# Of the action's range. Where an action has no effect, the correction would keep growing.
_LARGEST_CORRECTION = 0.125
_FOLDS = 5
# Each is a share of the variance of held-out labels that the inverse model misses.
_FULL_GAIN, _NOISY, _NO_GAIN = 0.05, 0.17, 0.22
_HEAVY_DECAY = 3.0
_MOVES_AHEAD = 3
_MOST_DEMONSTRATORS = 32


class InverseSettings(Settings):
    inverse_steps: int = Field(default=2000, ge=1)


class PseudoLabelSettings(InverseSettings):
    correction: float | None = Field(default=None, ge=0, le=1)


@storable
@dataclass(frozen=True)
class InverseModel:
    """Minimises the mean of |I(s, s') - a|² over the labels."""

    network: MLP
    actions: Actions

    @classmethod
    def fit(
        cls, labelled: Transitions, taken: Array, actions: Actions, steps: int, decay: float | None = None
    ) -> "InverseModel":
        inputs = np.hstack([labelled.states, labelled.moves])
        if decay is None:
            # A few labels are soon learned by heart, and the fewer they are the more decay they need.
            decay = min(_DECAY_TIMES_LABELS / len(inputs), _LARGEST_DECAY)
        return cls(regress("inverse model", inputs, actions.to_vectors(taken), steps, decay=decay), actions)

    def vectors(self, states: Array, next_states: Array) -> Array:
        return self.actions.bounded(self.network(states, next_states - states))

    def __call__(self, state: Array, next_state: Array) -> Action:
        return self.actions.to_action(self.vectors(state[None], next_state[None])[0])


@storable
@dataclass(frozen=True)
class Corrector:
    """Cancels an inverse model's bias while acting, as a disturbance observer does.

    A policy learned from inferred actions inherits the model's errors. Those change slowly along a
    trajectory. The agent knows its own last action, so it sees the last error, and adds that to the next.
    """

    inverse: InverseModel
    gain: float

    def around(self, policy: Policy) -> Policy:
        """The corrected policy, for one episode."""
        return _Corrected(policy, self) if isinstance(policy, Correctable) else policy

    def __call__(self, last_state: Array, last_action: Array, state: Array, action: Array) -> Array:
        box = self.inverse.actions
        assert isinstance(box, BoxActions)
        error = last_action - self.inverse.vectors(last_state[None], state[None])[0]
        limit = _LARGEST_CORRECTION * (box.high - box.low).ravel()
        return box.bounded(action + (self.gain * error).clip(-limit, limit))


@runtime_checkable
class Correctable(Protocol):
    def vector(self, latent: Array) -> Array:
        """The action within its bounds, before it is rounded."""


@dataclass
class _Corrected:
    policy: Correctable
    corrector: Corrector
    last_step: tuple[Array, Array] | None = None

    def __call__(self, latent: Array) -> Action:
        # Rounding comes last, or it would swallow the small corrections that a steady bias needs.
        action = self.policy.vector(latent)
        if self.last_step:
            action = self.corrector(*self.last_step, latent, action)
        self.last_step = latent, action
        return self.corrector.inverse.actions.to_action(action)


@dataclass(frozen=True)
class PseudoLabels:
    inverse: InverseModel
    actions: Array  # of each logged transition, as vectors
    corrector: Corrector | None

    @classmethod
    def fit(
        cls,
        transitions: Transitions,
        demonstrators: Array,
        labels: Labels,
        actions: Actions,
        settings: PseudoLabelSettings,
    ) -> "PseudoLabels":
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
            inferred, gain = actions.bounded(network(inputs)), 0.0
        else:
            inverse = InverseModel.fit(labelled, taken, actions, steps)
            inferred = inverse.vectors(transitions.states, transitions.next_states)
            gain = 0.0 if missed is None else float(np.interp(missed, (_FULL_GAIN, _NO_GAIN), (1, 0)))
        inferred = inferred.astype(np.float64)
        inferred[labels.transitions] = actions.to_vectors(taken)
        gain = gain if settings.correction is None else settings.correction
        return cls(
            inverse, inferred, Corrector(inverse, gain) if gain and isinstance(actions, BoxActions) else None
        )


def _share_missed(labelled: Transitions, taken: Array, actions: Actions, steps: int) -> float:
    testing = np.arange(len(taken)) % _FOLDS == 0
    trial = InverseModel.fit(labelled.take(~testing), taken[~testing], actions, steps)
    test, true = labelled.take(testing), actions.to_vectors(taken[testing])
    error = np.square(trial.vectors(test.states, test.next_states) - true).mean()
    return float(error / max(true.var(axis=0).mean(), 1e-12))


def _with_hindsight(transitions: Transitions, demonstrators: Array) -> Array:
    """Where one step shows little of its action, as in pictures, the next few and who took it show more."""
    places, episodes, columns = np.arange(len(demonstrators)), transitions.episode_ids, [transitions.states]
    for ahead in range(_MOVES_AHEAD):
        later = np.minimum(places + ahead, len(places) - 1)
        columns.append(transitions.moves[later] * (episodes[later] == episodes)[:, None])
    if len(names := np.unique(demonstrators)) <= _MOST_DEMONSTRATORS:
        columns.append(demonstrators[:, None] == names)
    return np.hstack(columns, dtype=np.float32)
