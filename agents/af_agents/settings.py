"""Settings of the graph planners. docs/agents.md explains each."""

from typing import Literal

from pydantic import Field

from af_agents.baseline import Settings


class GraphSettings(Settings):
    encoder: Literal["auto", "contrastive"] = "auto"
    encoder_steps: int = Field(400, ge=1)
    spacing: float = Field(0.25, ge=0)
    k: int = Field(96, ge=1)
    ensemble: int = Field(3, ge=1)
    model_steps: int = Field(1500, ge=1)
    discount: float = Field(0.99, gt=0, lt=1)
    deployment: Literal["on-the-fly", "snap"] = "on-the-fly"
    choice: Literal["restless", "greedy"] = "restless"


class PipelineSettings(GraphSettings):
    certificate: Literal["witness", "residual", "length", "none"] = "witness"
    delta: float = Field(0.3, gt=0, lt=1)
    held_out: float = Field(0.2, gt=0, lt=1)
    quantile: float = Field(0.1, ge=0, le=1)
    control_size: int = Field(2, ge=1)
    value: Literal["exact", "neural", "myopic"] = "exact"
    critic_steps: int = Field(6000, ge=1)
    actuator: Literal["ridge", "latent-control", "controller"] = "ridge"


class SCQLSettings(GraphSettings):
    tolerance: float = Field(0.1, gt=0)
    prior: float = Field(2.0, gt=0)
