"""Many copies of a finite world, stepped together in NumPy."""

import functools
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from af_envs.arrays import Array
from af_envs.simulator import warn_of_reset_options
from af_envs.tabular.env import TabularEnv


class TabularVectorEnv(VectorEnv[Array, Array, Array]):
    """The step after an episode's end resets that copy and ignores its action, as in SyncVectorEnv.

    All copies draw on one random stream, so a seed gives other slips than it would give single environments.
    """

    def __init__(
        self, name: str, num_envs: int = 1, max_episode_steps: int | None = None, **options: Any
    ) -> None:
        if num_envs < 1:
            raise ValueError(f"num_envs must be 1 or more, not {num_envs}")
        world = gym.make(f"AF/{name}-v0", **options).unwrapped
        if not isinstance(world, TabularEnv) or world.pixels or world.render_mode == "human":
            raise ValueError("Pixels and windows have no native vector form: use vectorization_mode='sync'")
        self._world, self._mdp = world, world.mdp
        self.num_envs, self.render_mode = num_envs, world.render_mode
        self.metadata = world.metadata | {
            "autoreset_mode": AutoresetMode.NEXT_STEP,
            "render_modes": ["rgb_array"],
        }
        self.single_observation_space, self.single_action_space = world.observation_space, world.action_space
        self.observation_space = batch_space(world.observation_space, num_envs)
        self.action_space = batch_space(world.action_space, num_envs)
        self._horizon = max_episode_steps if max_episode_steps and max_episode_steps > 0 else np.inf

        _, self._actions, most = self._mdp.chances.shape
        chances, successors = self._mdp.chances.reshape(-1, most), self._mdp.successors.reshape(-1, most)
        order = np.argsort(-chances, axis=1, kind="stable")
        self._outcomes = np.take_along_axis(successors, order, axis=1)
        cumulative = np.take_along_axis(chances, order, axis=1).cumsum(axis=1)
        self._thresholds = (cumulative / cumulative[:, -1:])[:, :-1].T.copy()
        self._starts = self._mdp.start.cumsum()
        self._cells, self._ages = np.zeros((2, num_envs), dtype=np.intp)
        self._ended: Array | None = None

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        warn_of_reset_options(options, understood=["reset_mask"])
        super().reset(seed=seed[0] if isinstance(seed, list | tuple) else seed)
        which = (options or {}).get("reset_mask", np.ones(self.num_envs, dtype=bool))
        self._ended = ~which & (False if self._ended is None else self._ended)
        self._restart(which)
        return self._world.observations[self._cells], {}

    def _restart(self, which: Array) -> None:
        draws = self.np_random.random(np.count_nonzero(which)) * self._starts[-1]
        self._cells[which], self._ages[which] = self._starts.searchsorted(draws, side="right"), 0

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._ended is None:
            raise gym.error.ResetNeeded("Call reset() before step()")
        actions, mdp, restarting = np.asarray(actions), self._mdp, self._ended
        well_formed = actions.shape == (self.num_envs,) and actions.dtype.kind in "iu"
        if not well_formed or actions.min() < 0 or actions.max() >= self._actions:
            raise ValueError(
                f"The actions must be {self.num_envs} integers, each in {self.single_action_space}"
            )
        pairs = self._cells * self._actions + actions.astype(np.intp)
        draws = self.np_random.random(self.num_envs)
        landed = self._outcomes[pairs, sum(draws >= threshold[pairs] for threshold in self._thresholds)]
        entering, leaving = mdp.gains
        rewards = np.where(restarting, 0.0, entering[landed] - leaving[self._cells])
        self._cells, self._ages = landed, self._ages + 1
        self._restart(restarting)
        terminated, truncated = mdp.terminal[self._cells], self._ages >= self._horizon
        self._ended = terminated | truncated
        info = (
            {}
            if mdp.success is None
            else {"is_success": mdp.success[self._cells], "_is_success": ~restarting}
        )
        return self._world.observations[self._cells], rewards, terminated, truncated, info

    def render(self) -> Any:
        frames = []
        for cell in self._cells:
            self._world.set_state(np.array([cell]))
            frames.append(self._world.render())
        return tuple(frames)


def __getattr__(name: str) -> Any:
    """An entry point takes no arguments of its own, so `af_envs.tabular.vector:GridSlip` names the world."""
    if f"AF/{name}-v0" not in gym.registry:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return functools.partial(TabularVectorEnv, name)
