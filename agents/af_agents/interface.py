"""What the harness asks of an agent. `Agent` is a whole submission; the rest is optional."""

from pathlib import Path
from typing import Protocol, runtime_checkable

from af_datasets.types import Action, ActionFreeData, Array, Grounding, Observations


@runtime_checkable
class Agent(Protocol):
    """Constructible with no arguments. A class with `uses_actions = True` gets every action as a label."""

    def fit(self, data: ActionFreeData, grounding: Grounding, seed: int) -> None: ...

    def act(self, observation: Array) -> Action: ...


@runtime_checkable
class Resettable(Protocol):
    def reset(self) -> None:
        """Called before every evaluation episode."""


@runtime_checkable
class Auditable(Protocol):
    """An agent with a graph. It names dataset states by their row in `data.observations`."""

    def successors(self, observation: Array) -> Array:
        """The rows that it accepts as reachable in one step."""

    def action_toward(self, observation: Array, row: int) -> Action:
        """What it would do to get there."""

    def chosen_successor(self) -> int | None:
        """The row that the latest `act` aimed at, if any."""


@runtime_checkable
class FallingBack(Protocol):
    def fell_back(self) -> bool:
        """Whether something other than its plan chose the latest action."""


@runtime_checkable
class Encoding(Protocol):
    def encode(self, observations: Observations) -> Array:
        """A latent vector for each of a batch of observations."""


@runtime_checkable
class Labelling(Protocol):
    def latent_actions(self) -> Array | None:
        """For each logged transition: a vector of any width, a code, or the probability of each code."""


@runtime_checkable
class Reporting(Protocol):
    def report(self) -> dict[str, float]:
        """The agent's own diagnostics, after the last episode. They are stored, but never ranked."""


@runtime_checkable
class Saveable(Protocol):
    def save(self, path: str | Path) -> None:
        """Called after `fit`, where a run has a folder. `path` is free for a file or a folder."""
