"""A planner is one algorithm, from encoded data to a plan."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from pydantic import Field

from af_agents.common.baseline import Settings
from af_agents.common.transitions import Transitions
from af_agents.encoders.encode import may_see_labels
from af_agents.planning.choice import Choice, ChoiceSettings, choose
from af_agents.planning.network.plan import NetworkPlan
from af_datasets.types import Action, ActionFreeData, Array, Grounding


class PlannerSettings(Settings):
    discount: float = Field(default=0.99, gt=0, lt=1)


@dataclass(frozen=True)
class PlanningData:
    dataset: ActionFreeData
    grounding: Grounding
    transitions: Transitions  # between the encoder's latents
    choice: Choice
    rng: np.random.Generator
    encoder_saw_labels: bool

    @classmethod
    def of(
        cls,
        dataset: ActionFreeData,
        grounding: Grounding,
        latents: Array,
        settings: ChoiceSettings,
        rng: np.random.Generator,
    ) -> "PlanningData":
        return cls(
            dataset,
            grounding,
            Transitions.of(dataset, latents),
            choose(dataset, settings),
            rng,
            may_see_labels(dataset, settings),
        )

    def draw_seed(self) -> int:
        return int(self.rng.integers(2**32))


class NodePlan(Protocol):
    """A plan that aims at one dataset state in each step."""

    @property
    def restless(self) -> bool:
        """Whether to pass over an edge that keeps being tried in one episode."""

    def options(self, latent: Array) -> tuple[Array, Array]:
        """The dataset rows that are accepted as successors, and the value of aiming at each."""

    def action(self, state: Array, next_state: Array) -> Action: ...

    def summary(self) -> dict[str, float]: ...


Plan = NodePlan | NetworkPlan


class Planner(ABC):
    @abstractmethod
    def plan(self) -> Plan:
        """The algorithm. It runs with torch seeded, and on the device."""

    @abstractmethod
    def applicable(self) -> dict[str, bool]:
        """Whether each of its settings had an effect on the plan."""
