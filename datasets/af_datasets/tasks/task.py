"""What a catalog entry holds."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium as gym
import numpy as np

import af_envs  # noqa: F401  (registers the environments)
from af_datasets.tasks.criteria import Criteria
from af_datasets.types import Array
from af_envs.robots.patchwork import Patchwork
from af_envs.simulator import simulator_of

LEVELS = ("easy", "hard")  # the mixes of the challenge suite
_SEEDS_AN_INSTANCE = 1000
_OF_THE_PICTURE = ("frame_stack", "image_size", "distraction", "background")


@dataclass(frozen=True, kw_only=True)
class Task(Criteria):
    """Its reference returns come from benchmarks/catalog/reference_returns.py, and the tests check them."""

    name: str
    mix: str = "diverse"
    env_id: str
    env_options: Mapping[str, Any] = field(default_factory=dict)
    collection_options: Mapping[str, Any] = field(default_factory=dict)  # only the demonstrators get these
    demonstrators: tuple[str, ...]
    patchwork: Patchwork | None = None  # it takes the place of the environment's own demonstrators
    diversity: float = 1.0
    steps: int
    limit: float | None = None  # the most that an action-free agent can count on, if below `best_return`
    # The reference returns of ranked instances with a layout of their own. Measured ones vary by platform.
    instance_returns: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    instance: int = 0
    variant_of: "Task | None" = field(default=None, compare=False, repr=False)

    @property
    def id(self) -> str:
        return f"af/{self.name}/{self.mix}-v0"

    @property
    def entry(self) -> "Task":
        """The catalog's task that this is, or is a variant of."""
        return self.variant_of or self

    @property
    def frame_stack(self) -> int:
        return int(self.env_options.get("frame_stack", 1))

    @property
    def level(self) -> str | None:
        """Of a challenge task or of its variant."""
        return level if (level := self.mix.partition("-")[0]) in LEVELS else None

    @property
    def has_instances(self) -> bool:
        return bool(self.level or self.label_budgets)

    def redrawn(self, instance: int) -> "Task":
        """Another draw of the episodes and of the patchwork. Every seed among the options follows."""
        options = {key: instance if key.endswith("_seed") else own for key, own in self.env_options.items()}
        task = replace(
            self, seed=self.seed + _SEEDS_AN_INSTANCE * instance, instance=instance, env_options=options
        )
        if self.label_budgets:  # so that an id does not say who is best
            order = np.random.default_rng(task.seed).permutation(self.demonstrators).tolist()
            task = replace(task, demonstrators=tuple(order))
        if self.patchwork:
            task = replace(task, patchwork=replace(self.patchwork, seed=instance))
        if "layout_seed" not in options:
            return task
        low, high = self.instance_returns.get(instance) or task.measured_returns()
        return replace(task, random_return=low, best_return=high)

    def measured_returns(self) -> tuple[float, float]:
        """Those that score 0 and 100. Where there are several budgets, idling never scores above 0."""
        world = tuple((key, own) for key, own in self.env_options.items() if key not in _OF_THE_PICTURE)
        return _reference_returns(self.env_id.replace("Pixels", ""), world, bool(self.label_budgets))

    def make_env(self) -> gym.Env[Array, Any]:
        return gym.make(self.env_id, **self.env_options)

    def make_unstacked_env(self, **options: Any) -> gym.Env[Array, Any]:
        """The environment whose observations the dataset stores: each frame once."""
        single = {"frame_stack": 1} if "frame_stack" in self.env_options else {}
        return gym.make(self.env_id, **{**self.env_options, **single, **options})

    def make_collection_env(self) -> gym.Env[Array, Any]:
        return self.make_unstacked_env(**self.collection_options)


@functools.cache
def _reference_returns(env_id: str, options: tuple[tuple[str, Any], ...], idles: bool) -> tuple[float, float]:
    with gym.make(env_id, **dict(options)) as env:
        world, horizon = simulator_of(env), (env.spec and env.spec.max_episode_steps) or 0
        low, high = world.reference_returns(horizon)
        low = max(low, world.idle_return(horizon)) if idles else low
    return round(low, 6), round(high, 6)
