"""Settings of the baselines. docs/agents.md explains each."""

from typing import Literal

from pydantic import Field

from af_agents.baseline import Settings


class EncoderSettings(Settings):
    encoder: Literal["auto", "contrastive"] = "auto"
    encoder_steps: int = Field(default=400, ge=1)


class PlannerSettings(EncoderSettings):
    spacing: float = Field(default=0.25, ge=0)
    max_nodes: int = Field(default=6000, ge=1)
    discount: float = Field(default=0.99, gt=0, lt=1)


class GraphSettings(PlannerSettings):
    k: int = Field(default=96, ge=1)
    ensemble: int = Field(default=3, ge=1)
    model_steps: int = Field(default=1500, ge=1)
    deployment: Literal["on-the-fly", "snap"] = "on-the-fly"
    choice: Literal["restless", "greedy"] = "restless"


class PipelineSettings(GraphSettings):
    certificate: Literal["witness", "residual", "length", "none"] = "witness"
    delta: float = Field(default=0.3, gt=0, lt=1)
    held_out: float = Field(default=0.2, gt=0, lt=1)
    quantile: float = Field(default=0.1, ge=0, le=1)
    control_size: int = Field(default=2, ge=1)
    value: Literal["exact", "neural", "myopic"] = "exact"
    critic_steps: int = Field(default=6000, ge=1)
    actuator: Literal["ridge", "latent-control", "controller"] = "ridge"


class SCQLSettings(GraphSettings):
    model_steps: int = Field(default=4000, ge=1)
    tolerance: float = Field(default=0.05, gt=0)
    prior: float = Field(default=2.0, gt=0)


class DiverseSettings(PlannerSettings):
    spacing: float = Field(default=0.5, ge=0)
    significance: float = Field(default=0.01, ge=0.002, lt=1)
    region_size: int = Field(default=400, ge=20)
    prior: float = Field(default=16.0, ge=0)


class BCOSettings(EncoderSettings):
    model_steps: int = Field(default=1000, ge=1)
    policy_steps: int = Field(default=3000, ge=1)
