"""What a catalog entry holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym

import af_envs  # noqa: F401  (registers the environments)
from af_datasets.criteria import Criteria
from af_datasets.types import Array


@dataclass(frozen=True, kw_only=True)
class Task(Criteria):
    """Its reference returns are printed by benchmarks/reference_returns.py, and held to it by the tests."""

    name: str
    mix: str = "diverse"
    env_id: str
    env_options: Mapping[str, Any] = field(default_factory=dict)
    collection_options: Mapping[str, Any] = field(default_factory=dict)  # only the demonstrators get these
    demonstrators: tuple[str, ...]
    diversity: float = 1.0
    steps: int
    limit: float | None = None  # the most that an action-free agent can count on, if below `best_return`

    @property
    def id(self) -> str:
        return f"af/{self.name}/{self.mix}-v0"

    @property
    def frame_stack(self) -> int:
        return int(self.env_options.get("frame_stack", 1))

    def make_env(self) -> gym.Env[Array, Any]:
        return gym.make(self.env_id, **self.env_options)

    def make_unstacked_env(self, **options: Any) -> gym.Env[Array, Any]:
        """The environment whose observations the dataset stores: each frame once."""
        single = {"frame_stack": 1} if "frame_stack" in self.env_options else {}
        return gym.make(self.env_id, **{**self.env_options, **single, **options})

    def make_collection_env(self) -> gym.Env[Array, Any]:
        return self.make_unstacked_env(**self.collection_options)
