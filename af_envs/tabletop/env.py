"""Can an agent learn to pick and place from video?

An arm with a two-finger gripper lifts a cube and puts it on a pad. A second cube goes on top of the first.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from af_envs.arrays import Array
from af_envs.instances.styles import restyled
from af_envs.layouts.maps import checked_integer
from af_envs.layouts.rooms import checked_seed
from af_envs.physics import MujocoWorld, mujoco
from af_envs.rendering.pixels import checked_distraction
from af_envs.simulator import Demonstrator, Outcome
from af_envs.tabletop import arm
from af_envs.tabletop.coupling import Coupling
from af_envs.tabletop.looks import base_look, drawn_look
from af_envs.tabletop.model import CUBE, SUBSTEPS, USER_DATA, WIDEST, tabletop_xml
from af_envs.tabletop.operators import EXPERT, PLAYERS, WORKERS, Player, Worker
from af_envs.tabletop.picture import Studio
from af_envs.tabletop.stages import FIRST_CUBE, POSE, Scene, apart, next_stage, scene_of

CONTROLS = ("hand", "joints", "torques")
REWARDS = ("staged", "sparse")

_AREA = np.array([0.13, 0.1])  # half of the sides of the rectangle in which things start
_SPACING = 0.1  # the least distance between them
_START_HEIGHTS = 0.09, 0.14  # of the hand
_BOUND = 10.0  # far beyond any angle, and beyond where a cube can be thrown
_LEVER = 0.1  # metres for a radian, where positions include the joints


class Tabletop(MujocoWorld):
    """The observation is the hand, the fingers' gap, each cube, the pad and the share of stages done.

    Under joint control the five joint angles follow, and under torque control their speeds too.
    """

    metadata = MujocoWorld.metadata | {"render_fps": round(1 / arm.STEP_SECONDS)}
    reference_episodes = 200
    renders_background = True

    def __init__(
        self,
        cubes: int = 1,
        control: str = "hand",
        reward: str = "staged",
        look_seed: int | None = None,
        coupling_seed: int | None = None,
        **options: Any,
    ) -> None:
        self._look = base_look(checked_seed("look_seed", look_seed))
        self.cubes = checked_integer("cubes", cubes, 1, 2)
        for name, value, choices in (("control", control, CONTROLS), ("reward", reward, REWARDS)):
            if value not in choices:
                raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
        self.control, self._is_sparse = control, reward == "sparse"
        coupling_seed = checked_seed("coupling_seed", coupling_seed)
        if coupling_seed is not None and control == "hand":
            raise ValueError("coupling_seed couples the joints, so it needs control='joints' or 'torques'")
        self._coupling = None if coupling_seed is None else Coupling(coupling_seed)
        # The studio has distractors of its own, in place of those that other worlds lay over a frame.
        self._distraction = checked_distraction(options.pop("distraction", 0)) if options.get("pixels") else 0
        self._angles, self._speeds = arm.JOINTS * (control != "hand"), arm.JOINTS * (control == "torques")
        size = 7 + 3 * self.cubes + self._angles + self._speeds
        space = gym.spaces.Box(-_BOUND, _BOUND, (size,), np.float32)
        model = mujoco.MjModel.from_xml_string(tabletop_xml(self.cubes, control == "torques"))
        super().__init__(model, mujoco.MjData(model), space, **options)
        self._high = np.ones((self._angles or 3) + 1)
        self._low = -self._high
        self.action_space = gym.spaces.Box(-1, 1, self._high.shape, np.float32)
        self._has_extras |= bool(self._distraction)

    @cached_property
    def _studio(self) -> Studio:
        """Built on first use, so that the state form does not pay for its textures."""
        studio = Studio(self.cubes, self._look)
        self._camera = studio.camera  # to be closed with the world
        return studio

    def random_place(self, rng: np.random.Generator) -> list[float]:
        return rng.uniform(-_AREA, _AREA).tolist()

    def _restart(self) -> None:
        rng = self.np_random
        while True:
            pad, *cubes = places = [self.random_place(rng) for _ in range(1 + self.cubes)]
            if all(apart(one, other) > _SPACING for at, one in enumerate(places) for other in places[:at]):
                break
        x, y = self.random_place(rng)
        angles = arm.angles_for(x, y, rng.uniform(*_START_HEIGHTS))
        poses = [[*place, CUBE / 2, 1, 0, 0, 0] for place in cubes]
        state = np.zeros(self._state_size)
        state[self._qpos] = np.concatenate([angles, [WIDEST / 2] * 2, *poses])
        state[-USER_DATA:] = *pad, 0
        self.set_state(state)

    def advance(self, action: Any) -> Outcome:
        data = self.data
        data.ctrl[:] = self.controls(data.qpos, self._controls(action))
        mujoco.mj_step(self.model, data, SUBSTEPS)
        reward, is_done = self.settle(data.qpos, data.userdata)
        return Outcome(reward, is_done, {"is_success": is_done})

    def state_observation(self) -> Array:
        return np.array(
            self.observation(self.data.qpos, self.data.qvel, self.data.userdata), dtype=np.float32
        )

    # These three take the arrays of one simulation, which may be a copy in a batch.
    def controls(self, qpos: Array, action: Array) -> Sequence[float]:
        *move, grip = action.tolist()
        if self._coupling:
            move = self._coupling.joints(qpos, move).clip(-1, 1).tolist()
        if self.control == "torques":
            return [*move, grip]
        if self.control == "joints":
            return [*(share * top for share, top in zip(move, arm.TOP_SPEEDS, strict=True)), grip]
        return [*arm.speeds_for(qpos[: arm.JOINTS].tolist(), move), grip]

    def settle(self, qpos: Array, userdata: Array) -> tuple[float, bool]:
        """Record the stage that a step has completed, and give its reward and whether the task is done."""
        scene, last = scene_of(qpos.tolist(), userdata.tolist()), 2 * self.cubes
        userdata[-1] = stage = next_stage(scene)
        reward = float(scene.stage < stage == last) if self._is_sparse else (stage - scene.stage) / last
        return reward, stage == last

    def observation(self, qpos: Array, qvel: Array, userdata: Array) -> list[float]:
        scene = scene_of(qpos.tolist(), userdata.tolist())
        cubes = [coordinate for cube in scene.cubes for coordinate in cube]
        joints = [*scene.angles[: self._angles], *qvel[: self._speeds].tolist()]
        return [*scene.hand, scene.gap, *cubes, *scene.pad, scene.stage / (2 * self.cubes), *joints]

    def action_toward(self, state: Array, move: Sequence[float]) -> Sequence[float]:
        """Without the grip, the unwired action that comes closest to moving the hand by so many strides."""
        if self.control == "hand":
            return move
        qpos = state[self._qpos]
        speeds = np.array(arm.speeds_for(qpos[: arm.JOINTS].tolist(), move))
        if self.control == "joints":
            shares = speeds / arm.TOP_SPEEDS
        else:
            now, data = state[self._qvel][: arm.JOINTS], self._rehearsal
            data.qpos[:], data.qacc[: arm.JOINTS] = qpos, (speeds - now) / arm.STEP_SECONDS
            for stage in mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_makeM:
                stage(self.model, data)
            mujoco.mj_mulM(self.model, data, data.qfrc_inverse, data.qacc)
            friction = self.model.dof_damping[: arm.JOINTS] * (speeds + now) / 2
            shares = (data.qfrc_inverse[: arm.JOINTS] + friction) / self.model.actuator_gear[: arm.JOINTS, 0]
        action = self._coupling.motors(qpos, shares) if self._coupling else shares
        # Slowing all joints alike keeps the hand's direction.
        return list(action / max(1, np.abs(shares).max(), np.abs(action).max()))

    @cached_property
    def _rehearsal(self) -> Any:
        return mujoco.MjData(self.model)

    def scene(self, state: Array) -> Scene:
        return scene_of(state[self._qpos].tolist(), state[-USER_DATA:].tolist())

    def positions(self, states: Array) -> Array:
        """The observation without the stage, all in metres. A speed counts as the way made in one step."""
        qpos = np.moveaxis(states[..., self._qpos], -1, 0)
        cubes = [qpos[FIRST_CUBE + POSE * number + axis] for number in range(self.cubes) for axis in range(3)]
        turns = arm.STEP_SECONDS * np.moveaxis(states[..., self._qvel], -1, 0)[: self._speeds]
        angles = _LEVER * np.concatenate([qpos[: self._angles], turns])
        gap, pad = qpos[arm.JOINTS] + qpos[arm.JOINTS + 1], np.moveaxis(states[..., -USER_DATA:-1], -1, 0)
        return np.stack([*arm.hand_of(qpos, np), gap, *cubes, *pad, *angles], axis=-1)

    def demonstrators(self) -> dict[str, Demonstrator]:
        return {
            name: self.rewired(kind(style, self))
            for kind, styles in ((Worker, WORKERS), (Player, PLAYERS))
            for name, style in restyled(styles, self._style_seed).items()
        }

    def reference_returns(self, horizon: int) -> tuple[float, float]:
        expert, rng = self.rewired(Worker(EXPERT, self)), np.random.default_rng(0)
        return self._sampled_references(
            lambda: expert.act(self.get_state(), rng), horizon, self.reference_episodes
        )

    def _cast(self, rng: np.random.Generator) -> None:
        if self._distraction:
            self._studio.dress(drawn_look(self._look, self._distraction, rng))

    def _draw(self, size: int) -> Array:
        pad = tuple(self.data.userdata[:2].tolist())
        return self._studio.draw(self.data.qpos, pad, self._clock, size, super()._behind(size))

    def _behind(self, size: int) -> None:
        """The studio has already blended the background in, along antialiased edges."""
