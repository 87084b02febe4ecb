"""Cancels an inverse model's bias while acting, as a disturbance observer does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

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

    def __call__(self, before: Array, meant: Array, latent: Array, wanted: Array) -> Array:
        box = self.inverse.actions
        assert isinstance(box, BoxActions)
        error = meant - self.inverse.vectors(before[None], latent[None])[0]
        limit = _LARGEST * (box.high - box.low).ravel()
        return box.bounded(wanted + (self.gain * error).clip(-limit, limit))


@runtime_checkable
class Correctable(Protocol):
    def vector(self, latent: Array) -> Array:
        """The action within its bounds, before it is rounded."""


class LastStep:
    """What a corrector has to remember within one episode."""

    def __init__(self) -> None:
        self._step: tuple[Array, Array] | None = None

    def act(self, policy: Callable[[Array], Action], corrector: Corrector | None, latent: Array) -> Action:
        if corrector is None or not isinstance(policy, Correctable):
            return policy(latent)
        # Rounding comes last, or it would swallow the small corrections that a steady bias needs.
        meant = policy.vector(latent)
        if self._step:
            meant = corrector(*self._step, latent, meant)
        self._step = latent, meant
        return corrector.inverse.actions.to_action(meant)
