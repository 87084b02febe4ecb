"""Gymnasium's vector interface on a batch of simulations: seeds, autoresets and time limits."""

from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from mujoco.batch import Batch

from af_envs.arrays import Array
from af_envs.batch.rules import RULES
from af_envs.physics import MujocoWorld, mujoco
from af_envs.simulator import warn_of_reset_options

_ROW = mujoco.mjtState.mjSTATE_INTEGRATION  # what a batch keeps of each simulation


class BatchEnv(VectorEnv[Array, Array, Array]):
    """It gives what SyncVectorEnv gives. One single world starts the episodes and draws the frames of all."""

    def __init__(self, single: gym.Env[Array, Array], num_envs: int, threads: int) -> None:
        world = cast(MujocoWorld, single.unwrapped)
        self.num_envs, self.render_mode, self.spec = num_envs, world.render_mode, single.spec
        self.metadata = world.metadata | {
            "render_modes": ["rgb_array"],
            "autoreset_mode": AutoresetMode.NEXT_STEP,
        }
        self.single_observation_space, self.single_action_space = world.observation_space, world.action_space
        self.observation_space = batch_space(world.observation_space, num_envs)
        self.action_space = batch_space(world.action_space, num_envs)
        self._world, self._horizon = world, (self.spec and self.spec.max_episode_steps) or np.inf
        self._batch = Batch(world.model, num_envs, min(threads, num_envs))
        self._rules = RULES[type(world)](world, self._batch)
        self._streams = [seeding.np_random()[0] for _ in range(num_envs)]
        self._ages = np.zeros(num_envs, dtype=np.intp)
        self._ended: Array | None = None

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        warn_of_reset_options(options, understood=["reset_mask"])
        count = self.num_envs
        if seed is None or isinstance(seed, int):
            seed = [None if seed is None else seed + copy for copy in range(count)]
        if np.shape(seed) != (count,):
            raise ValueError(f"seed must be an int, or a list of {count} of them, not {seed!r}")
        which = np.asarray((options or {}).get("reset_mask", np.ones(count, dtype=bool)))
        if which.shape != (count,) or which.dtype != bool:
            raise ValueError(f"reset_mask must be {count} booleans, not {which!r}")
        if self._ended is None and not which.all():
            raise gym.error.ResetNeeded("The first reset() must reset every copy")
        for copy in np.flatnonzero(which):
            if seed[copy] is not None:
                self._streams[copy] = seeding.np_random(seed[copy])[0]
        self._restart(which)
        self._ended = ~which & (False if self._ended is None else self._ended)
        return self._rules.observations().astype(np.float32), {}

    def _restart(self, which: Array) -> None:
        world = self._world
        for copy in np.flatnonzero(which):
            world.np_random = self._streams[copy]
            world._restart()
            mujoco.mj_getState(world.model, world.data, self._batch.state[copy], _ROW)
        self._ages[which] = 0
        if self._rules.stage != mujoco.mjtStage.mjSTAGE_NONE:
            self._batch.forward(which, self._rules.stage)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._ended is None:
            raise gym.error.ResetNeeded("Call reset() before step()")
        rules, restarting, moving = self._rules, self._ended, ~self._ended
        rules.act(self._checked(actions, moving))
        self._batch.step(moving, rules.substeps, rules.stage)
        rewards, terminated, values = rules.outcomes()
        self._ages += 1
        if restarting.any():
            self._restart(restarting)
        terminated, truncated = terminated & moving, self._ages >= self._horizon
        self._ended = terminated | truncated
        info = {}
        if moving.any():
            for name, value in values.items():
                info[name], info[f"_{name}"] = np.where(moving, value, value.dtype.type(0)), moving.copy()
        observations = rules.observations().astype(np.float32)
        return observations, np.where(moving, rewards, 0.0), terminated, truncated, info

    def _checked(self, actions: Any, moving: Array) -> Array:
        actions = np.asarray(actions, dtype=np.float64)
        if actions.shape != self.action_space.shape:
            raise ValueError(
                f"The actions must have the shape {self.action_space.shape}, not {actions.shape}"
            )
        actions = np.where(moving[:, None], actions, 0.0)  # a copy that restarts ignores its action
        if not np.isfinite(actions).all():
            copy = np.isfinite(actions).all(axis=1).argmin()
            raise ValueError(f"The actions must be finite, and that of copy {copy} is {actions[copy]}")
        return self._world.controls_for(actions)

    def render(self) -> Any:
        if self._ended is None:
            raise gym.error.ResetNeeded("Call reset() before render()")
        world, frames = self._world, []
        for row in self._batch.state:
            mujoco.mj_setState(world.model, world.data, row, _ROW)
            frames.append(world.render())
        return tuple(frames)

    def close_extras(self, **kwargs: Any) -> None:
        self._world.close()
        # The threads end with the batch, which lives as long as any view of its arrays.
        del self._batch, self._rules
        self._ended = None
