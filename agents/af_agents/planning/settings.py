"""The settings that the planners share. docs/agents/afscq.md explains each."""

from typing import Literal

from pydantic import Field

from af_agents.dynamics.inverse_model import InverseSettings
from af_agents.encoders.encode import EncoderSettings
from af_agents.training.policies import PolicySettings

ENSEMBLE = 3
_MODEL_STEPS = 1500


class PlannerSettings(EncoderSettings):
    spacing: float = Field(default=0.25, ge=0)
    max_nodes: int = Field(default=6000, ge=1)
    discount: float = Field(default=0.99, gt=0, lt=1)


class GraphSettings(PlannerSettings, InverseSettings, PolicySettings, EncoderSettings):
    planner: Literal["auto", "graph", "network"] = "auto"
    ensemble: int | None = Field(default=None, ge=1)
    model_steps: int | None = Field(default=None, ge=1)
    critic_steps: int | None = Field(default=None, ge=1)
    # On the graph.
    k: int = Field(default=96, ge=1)
    max_candidates: int | None = Field(default=None, ge=1)
    deployment: Literal["on-the-fly", "snap"] = "on-the-fly"
    choice: Literal["restless", "greedy"] = "restless"
    # With networks.
    neighbours: int = Field(default=3, ge=1)
    stitching: float = Field(default=0.5, ge=0)
    trace: float = Field(default=0.95, ge=0, le=1)
    expectile: float = Field(default=0.7, gt=0, lt=1)
    temperature: float = Field(default=2.0, gt=0)

    @property
    def steps_of_a_model(self) -> int:
        return self.model_steps or _MODEL_STEPS
