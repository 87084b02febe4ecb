"""What all robots share. Resets, observations, rewards and terminations are Gymnasium's own."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar
from xml.etree.ElementTree import Element

import gymnasium as gym
import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.instances.styles import factors
from af_envs.layouts.rooms import checked_seed
from af_envs.physics import MujocoWorld, mujoco
from af_envs.robots.ghosts import Ghost
from af_envs.robots.policy import WEIGHTS, NoisyPolicy, Policy
from af_envs.robots.scenery import GHOSTS, Scenery
from af_envs.robots.stage import LOOKS, Stage
from af_envs.simulator import Demonstrator, Outcome

# Gymnasium's checker warns of infinite bounds, and MuJoCo itself gives up on a state beyond these.
_BOUND = 1e10


class Restyled:
    """A mixin for Gymnasium's environment classes."""

    root: ClassVar[str]  # the body that carries the limbs
    largest_roll = 0.1  # radians, by which a `look_seed` may turn the camera about its line of sight
    fullpath: str
    model: Any
    data: Any

    @abstractmethod
    def dress(self, scenery: Scenery) -> None: ...

    def furnish(self, scenery: Scenery) -> None:
        """Add the surroundings of the textured look."""

    def place_ghost(self, scenery: Scenery, frame: Element, number: int) -> None:
        """Put a copy of the robot where the agent hides it, and never the other way round."""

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
    horizon = 1000  # of a ghost's episode
    backdrop = (palette.VOID,)
    renders_background = True
    name: ClassVar[str]  # of its folder of weights

    def __init__(
        self,
        inner: Any,
        look: str = "flat",
        ghosts: int = 0,
        look_seed: int | None = None,
        repaint: bool = False,
        **options: Any,
    ) -> None:
        look_seed = checked_seed("look_seed", look_seed)
        if look not in LOOKS:
            raise ValueError(f"look must be {' or '.join(map(repr, LOOKS))}, not {look!r}")
        if not isinstance(ghosts, int | np.integer) or not 0 <= ghosts <= len(GHOSTS):
            raise ValueError(f"ghosts must be an integer from 0 to {len(GHOSTS)}, not {ghosts!r}")
        self._inner = inner
        self.metadata = self.metadata | {"render_fps": inner.metadata["render_fps"]}
        state_space = gym.spaces.Box(-_BOUND, _BOUND, inner.observation_space.shape, np.float32)
        super().__init__(inner.model, inner.data, state_space, **options)
        policies = list(self.policies().values()) if ghosts else []
        self._ghosts = [Ghost(inner, policies, self.demonstrator_noise, self.horizon) for _ in range(ghosts)]
        is_plain = not (ghosts or repaint) and look == "flat" and look_seed is None
        self._stage = None if is_plain else Stage(inner, look, int(ghosts), look_seed)
        if self._stage:
            self._camera = self._stage.camera
        self._repaints = repaint
        self._has_extras |= bool(ghosts or repaint)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Gymnasium's environments pickle as their arguments, and come back with a simulation of their own.
        vars(self).update(state)
        self._inner.model, self._inner.data = self.model, self.data

    def _restart(self) -> None:
        self._inner.np_random = self.np_random
        self._inner.reset()

    def _cast(self, rng: np.random.Generator) -> None:
        for ghost, own in zip(self._ghosts, rng.spawn(len(self._ghosts)), strict=True):
            ghost.begin(own)
        if self._stage and self._repaints:
            self._stage.repaint(rng.random(self.model.nbody - 1))

    def _draw(self, size: int) -> Array:
        return self._draw_poses(self.data.qpos, [ghost.pose(self._clock) for ghost in self._ghosts], size)

    def _draw_poses(self, qpos: Array, ghosts: list[Array], size: int) -> Array:
        return self._stage.draw(qpos, ghosts, size) if self._stage else self._camera.draw(qpos, size)

    def _behind(self, size: int) -> Array | None:
        return self._stage.backdrop(size) if self._stage and not self._background else super()._behind(size)

    def advance(self, action: Any) -> Outcome:
        _, reward, terminated, _, info = self._inner.step(self._controls(action))
        return Outcome(float(reward), bool(terminated), self._info(info))

    @abstractmethod
    def _info(self, inner_info: dict[str, Any]) -> dict[str, Any]: ...

    def state_observation(self) -> Array:
        return self._inner._get_obs().astype(np.float32)

    def demonstrators(self) -> dict[str, Demonstrator]:
        policies = self.policies()
        return {
            name: self.demonstrator(policy, factor * self.demonstrator_noise)
            for (name, policy), factor in zip(
                policies.items(), factors(self._style_seed, len(policies)), strict=True
            )
        }

    def demonstrator(self, policy: Callable[[Array], Array], noise: float) -> Demonstrator:
        """From a policy that was made for the plain wiring."""
        return self.rewired(NoisyPolicy(policy, self.state_observation, self.get_state, self._high, noise))

    def policies(self) -> dict[str, Policy]:
        return {path.stem: Policy.read(path) for path in sorted((WEIGHTS / self.name).glob("*.npz"))}

    def reference_returns(self, horizon: int) -> tuple[float, float]:
        expert = Policy.read(WEIGHTS / self.name / "expert.npz")
        return self._sampled_references(
            lambda: self.action_for(expert(self.state_observation())), horizon, self.reference_episodes
        )
