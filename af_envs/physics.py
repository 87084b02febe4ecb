"""What all MuJoCo worlds share: checked actions, exact save and restore, and a camera."""

from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from af_envs.arrays import Array
from af_envs.instances.wiring import Rewired, Wiring
from af_envs.layouts.rooms import checked_seed
from af_envs.rendering.camera import Camera
from af_envs.rendering.gl import import_mujoco
from af_envs.simulator import Demonstrator, Simulator

mujoco = import_mujoco()

# All of mjSTATE_INTEGRATION that these worlds use and a step does not overwrite. Without the solver's
# warm start, a replay drifts.
_STATE = (
    mujoco.mjtState.mjSTATE_FULLPHYSICS.value
    | mujoco.mjtState.mjSTATE_WARMSTART.value
    | mujoco.mjtState.mjSTATE_USERDATA.value
)


class MujocoWorld(Simulator):
    def __init__(
        self,
        model: Any,
        data: Any,
        state_space: gym.spaces.Box,
        wiring_seed: int | None = None,
        style_seed: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(state_space, **options)
        self._wiring_seed = checked_seed("wiring_seed", wiring_seed)
        self._style_seed = checked_seed("style_seed", style_seed)
        self.model, self.data = model, data
        self._low, self._high = model.actuator_ctrlrange.T.copy()
        self.action_space = gym.spaces.Box(self._low.astype(np.float32), self._high.astype(np.float32))
        self._camera = Camera(model, "observer")
        self._state_size = mujoco.mj_stateSize(model, _STATE)
        # A state vector opens with the time.
        self._qpos = slice(1, 1 + model.nq)
        self._qvel = slice(1 + model.nq, 1 + model.nq + model.nv)

    def _controls(self, action: Any) -> Array:
        controls = np.asarray(action, dtype=np.float64)
        if controls.shape != self._low.shape or not np.isfinite(controls).all():
            raise ValueError(f"The action must be {len(self._low)} finite numbers, not {action!r}")
        return self.controls_for(controls)

    @cached_property
    def _wiring(self) -> Wiring | None:
        return None if self._wiring_seed is None else Wiring.drawn(len(self._low), self._wiring_seed)

    def controls_for(self, actions: Array) -> Array:
        """One action or a batch, clipped and put through the wiring."""
        clipped = np.minimum(np.maximum(actions, self._low), self._high)
        return self._wiring.controls(clipped) if self._wiring else clipped

    def action_for(self, controls: Array) -> Array:
        return self._wiring.action(controls) if self._wiring else controls

    def rewired(self, demonstrator: Demonstrator) -> Demonstrator:
        """One who was written for the plain wiring, as it acts under this world's."""
        return Rewired(demonstrator, self._wiring) if self._wiring else demonstrator

    def get_state(self) -> Array:
        state = np.empty(self._state_size)
        mujoco.mj_getState(self.model, self.data, state, _STATE)
        return state

    def set_state(self, state: Array) -> None:
        if np.shape(state) != (self._state_size,) or not np.isfinite(state).all():
            raise ValueError(f"{state!r} is not a state of this environment: take one from get_state()")
        mujoco.mj_setState(self.model, self.data, np.array(state, dtype=np.float64), _STATE)
        mujoco.mj_kinematics(self.model, self.data)

    def without_solver_state(self, state: Array) -> Array:
        # A state's parts come in the order of their bits.
        start = mujoco.mj_stateSize(self.model, _STATE & (mujoco.mjtState.mjSTATE_WARMSTART.value - 1))
        return np.delete(state, np.s_[start : start + self.model.nv])

    def _draw(self, size: int) -> Array:
        return self._camera.draw(self.data.qpos, size)

    def close(self) -> None:
        self._camera.close()
        super().close()
