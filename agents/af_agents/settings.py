"""Settings of the baselines. The pages under docs/agents explain each."""

from typing import Literal

from pydantic import Field

from af_agents.baseline import Settings


class EncoderSettings(Settings):
    encoder: Literal[
        "auto", "palette", "contrastive", "forward", "autoencoder", "bisimulation", "recurrent"
    ] = "auto"
    encoder_steps: int = Field(default=400, ge=1)
    keypoints: int = Field(default=8, ge=1)
    frames: int = Field(default=3, ge=1)
    axes: int | None = Field(default=None, ge=1)


class PolicySettings(EncoderSettings):
    width: int = Field(default=128, ge=1)
    policy_steps: int = Field(default=8000, ge=1)
    focus: float = Field(default=20.0, ge=0, le=100)


class InverseSettings(PolicySettings):
    inverse_steps: int = Field(default=2000, ge=1)


class BCOSettings(InverseSettings):
    correction: float | None = Field(default=None, ge=0, le=1)


class ValueSettings(PolicySettings):
    discount: float = Field(default=0.99, gt=0, lt=1)
    critic_steps: int = Field(default=6000, ge=1)
    target_rate: float = Field(default=0.05, gt=0, le=1)


class IQLSettings(ValueSettings):
    critic_steps: int = Field(default=12_000, ge=1)
    expectile: float = Field(default=0.7, gt=0, lt=1)
    temperature: float = Field(default=2.0, gt=0)
    discrete_temperature: float = Field(default=0.5, gt=0)


class CQLSettings(ValueSettings):
    conservatism: float = Field(default=5.0, ge=0)
    cloning: float = Field(default=5.0, ge=0)


class PlannerSettings(EncoderSettings):
    spacing: float = Field(default=0.25, ge=0)
    max_nodes: int = Field(default=6000, ge=1)
    discount: float = Field(default=0.99, gt=0, lt=1)


class GraphSettings(PlannerSettings, InverseSettings):
    planner: Literal["auto", "graph", "network"] = "auto"
    ensemble: int = Field(default=3, ge=1)
    model_steps: int = Field(default=1500, ge=1)
    critic_steps: int = Field(default=6000, ge=1)
    # On the graph.
    k: int = Field(default=96, ge=1)
    deployment: Literal["on-the-fly", "snap"] = "on-the-fly"
    choice: Literal["restless", "greedy"] = "restless"
    # With the proposer.
    neighbours: int = Field(default=3, ge=1)
    stitching: float = Field(default=0.5, ge=0)
    trace: float = Field(default=0.95, ge=0, le=1)
    expectile: float = Field(default=0.7, gt=0, lt=1)
    temperature: float = Field(default=2.0, gt=0)


class PipelineSettings(GraphSettings, BCOSettings):
    certificate: Literal["auto", "witness", "cycle", "residual", "length", "none"] = "auto"
    delta: float = Field(default=0.3, gt=0, lt=1)
    threshold: float | None = Field(default=None, ge=0)
    held_out: float = Field(default=0.2, gt=0, lt=1)
    quantile: float = Field(default=0.1, ge=0, le=1)
    control_size: int = Field(default=2, ge=1)
    value: Literal["exact", "neural", "myopic"] = "exact"
    actuator: Literal["auto", "ridge", "inverse", "latent-control", "controller"] = "auto"
    policy: Literal["direct", "proposer"] = "direct"
    anchor: float = Field(default=0.03, ge=0)


class ProbedSettings(PipelineSettings):
    certificate: Literal["auto", "witness", "cycle", "residual", "length"] = "auto"
    threshold: None = None
    delta: float = Field(default=0.1, gt=0, lt=1)
    confidence: float = Field(default=0.95, gt=0, lt=1)
    horizon: int = Field(default=5, ge=1)
    concentration: float = Field(default=1.0, ge=1)


class SCQLSettings(GraphSettings):
    model_steps: int = Field(default=4000, ge=1)
    inverse_steps: int = Field(default=4000, ge=1)
    tolerance: float = Field(default=0.05, gt=0)
    prior: float = Field(default=2.0, gt=0)
    ambition: float = Field(default=0.01, ge=0)


class DiverseSettings(PlannerSettings):
    spacing: float = Field(default=0.5, ge=0)
    significance: float = Field(default=0.01, ge=0.002, lt=1)
    region_size: int = Field(default=400, ge=20)
    prior: float = Field(default=16.0, ge=0)
