"""Saves and restores a user's environment, so that the harness can try edges in it."""

from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.types import Array
from af_envs.rendering.gl import import_mujoco
from af_envs.simulator import Outcome, Simulator


class Restorable:
    """What the harness uses of a `Simulator`, for an environment with `get_state` and `set_state`."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.env = env
        self._world: Any = env.unwrapped

    def get_state(self) -> Array:
        return np.array(self._world.get_state(), dtype=np.float64).ravel()

    def set_state(self, state: Array) -> None:
        """In the type and shape that the environment's own `get_state` gives."""
        like = self._world.get_state()
        typed = state.astype(np.asarray(like).dtype).reshape(np.shape(like))
        self._world.set_state(typed if isinstance(like, np.ndarray) else type(like)(typed.tolist()))

    def positions(self, states: Array) -> Array:
        return self._world.positions(states) if isinstance(self._world, Simulator) else states

    def advance(self, action: Any) -> Outcome:
        """Through the wrappers, which may change an action or a reward."""
        _, reward, terminated, truncated, info = self.env.step(action)
        return Outcome(float(reward), bool(terminated or truncated), info)

    def may_label(self, states: Array) -> Array:
        return np.ones(len(states), dtype=bool)


class _GymnasiumMujoco(Restorable):
    """Their own `set_state` leaves out the solver's warm start, without which a replay drifts."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self._mujoco, self._model, self._data = import_mujoco(), self._world.model, self._world.data
        parts = self._mujoco.mjtState
        forces = parts.mjSTATE_QFRC_APPLIED.value | parts.mjSTATE_XFRC_APPLIED.value
        self._parts = parts.mjSTATE_INTEGRATION.value & ~forces

    def get_state(self) -> Array:
        state = np.empty(self._mujoco.mj_stateSize(self._model, self._parts))
        self._mujoco.mj_getState(self._model, self._data, state, self._parts)
        return state

    def set_state(self, state: Array) -> None:
        self._mujoco.mj_setState(self._model, self._data, np.array(state), self._parts)
        self._mujoco.mj_kinematics(self._model, self._data)

    def positions(self, states: Array) -> Array:
        """Joint positions and velocities, without the time and without how far a walker has come."""
        skipped = getattr(self._world, "observation_structure", {}).get("skipped_qpos", 0)
        return states[..., 1 + skipped : 1 + self._model.nq + self._model.nv]


def restorable(env: gym.Env[Any, Any]) -> Restorable | None:
    world = env.unwrapped
    if hasattr(world, "get_state") and hasattr(world, "set_state"):
        return Restorable(env)
    # By name, since importing the class would load MuJoCo for every other environment.
    bases = {f"{base.__module__}.{base.__name__}" for base in type(world).__mro__}
    return _GymnasiumMujoco(env) if "gymnasium.envs.mujoco.mujoco_env.MujocoEnv" in bases else None
