"""What all robots share. Resets, observations, rewards and terminations are Gymnasium's own."""

from abc import abstractmethod
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.physics import MujocoWorld, mujoco
from af_envs.robots.policy import WEIGHTS, NoisyPolicy, Policy
from af_envs.robots.scenery import Scenery
from af_envs.simulator import Demonstrator, Outcome

# Gymnasium's checker warns of infinite bounds, and MuJoCo itself gives up on a state beyond these.
_BOUND = 1e10


class Restyled:
    """A mixin for Gymnasium's environment classes."""

    fullpath: str
    model: Any
    data: Any

    @abstractmethod
    def dress(self, scenery: Scenery) -> None: ...

    def _initialize_simulation(self) -> tuple[Any, Any]:
        scenery = Scenery(self.fullpath)
        self.dress(scenery)
        model = mujoco.MjModel.from_xml_string(scenery.xml())
        if scenery.total_mass:
            mujoco.mj_setTotalmass(model, scenery.total_mass)
            mujoco.mj_setConst(model, mujoco.MjData(model))
        return model, mujoco.MjData(model)

    def do_simulation(self, ctrl: Array, n_frames: int) -> None:
        self.data.ctrl[:] = ctrl
        mujoco.mj_step(self.model, self.data, n_frames)
        # Body positions lag a substep behind, and would make the reward depend on more than the state.
        mujoco.mj_kinematics(self.model, self.data)


class Robot(MujocoWorld):
    reference_episodes = 100
    demonstrator_noise = 0.1
    backdrop = (palette.VOID,)
    name: ClassVar[str]  # of its folder of weights

    def __init__(self, inner: Any, **options: Any) -> None:
        self._inner = inner
        self.metadata = self.metadata | {"render_fps": inner.metadata["render_fps"]}
        state_space = gym.spaces.Box(-_BOUND, _BOUND, inner.observation_space.shape, np.float32)
        super().__init__(inner.model, inner.data, state_space, **options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Gymnasium's environments pickle as their arguments, and come back with a simulation of their own.
        vars(self).update(state)
        self._inner.model, self._inner.data = self.model, self.data

    def _restart(self) -> None:
        self._inner.np_random = self.np_random
        self._inner.reset()

    def advance(self, action: Any) -> Outcome:
        _, reward, terminated, _, info = self._inner.step(self._controls(action))
        return Outcome(float(reward), bool(terminated), self._info(info))

    @abstractmethod
    def _info(self, inner_info: dict[str, Any]) -> dict[str, Any]: ...

    def state_observation(self) -> Array:
        return self._inner._get_obs().astype(np.float32)

    def demonstrators(self) -> dict[str, Demonstrator]:
        return {
            path.stem: NoisyPolicy(
                Policy.read(path), self.state_observation, self.get_state, self._high, self.demonstrator_noise
            )
            for path in sorted((WEIGHTS / self.name).glob("*.npz"))
        }

    def reference_returns(self, horizon: int) -> tuple[float, float]:
        expert = Policy.read(WEIGHTS / self.name / "expert.npz")
        return self._sampled_references(
            lambda: expert(self.state_observation()), horizon, self.reference_episodes
        )
