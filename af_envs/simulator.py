"""What every environment offers beyond Gymnasium: its true state, its demonstrators and its map."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from af_envs import palette
from af_envs.arrays import Action, Array
from af_envs.backgrounds import sources
from af_envs.rendering import compositing
from af_envs.rendering.pixels import PixelObservations
from af_envs.rendering.window import Window, has_display

RENDER_PIXELS = 256
# Datasets reset with seeds below this; evaluation starts here, so the two never meet.
FIRST_EVALUATION_SEED = 2**31
_IDLE_EPISODES = 100


class Demonstrator(Protocol):
    """A behaviour policy. It reads the true state, so state and pixel datasets share trajectories."""

    @property
    def max_steps(self) -> int: ...

    def begin(self, rng: np.random.Generator) -> Array:
        """Start an episode after a reset, and give the simulator state that it starts from."""

    def act(self, state: Array, rng: np.random.Generator) -> Action: ...


class Outcome(NamedTuple):
    reward: float
    terminated: bool
    info: dict[str, Any]


def warn_of_reset_options(options: dict[str, Any] | None, understood: Collection[str] = ()) -> None:
    """For `reset` to call. Wrappers pass their own options on, so a strange one is no error."""
    if strangers := [repr(name) for name in options or () if name not in understood]:
        warnings.warn(
            f"reset() ignores the option {', '.join(strangers)}. Pass start, goal, map and the like to "
            "gym.make.",
            stacklevel=3,
        )


class Simulator(gym.Env[Array, Any], ABC):
    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 8}  # noqa: RUF012
    is_random = False  # whether one action can lead from one state to different ones
    # The colours that distractors and backgrounds show through.
    backdrop: ClassVar[tuple[palette.Colour, ...]] = (palette.FLOOR, palette.ICE)
    renders_background = False  # whether the state form takes one too
    _spec: EnvSpec | None = None

    def __init__(
        self,
        state_space: gym.spaces.Box,
        pixels: bool = False,
        render_mode: str | None = None,
        background: str | os.PathLike[str] | None = None,
        **picture: Any,
    ) -> None:
        if render_mode not in (None, "human", "rgb_array"):
            raise ValueError(f"render_mode must be 'human', 'rgb_array' or None, not {render_mode!r}")
        if background is not None and not (pixels or self.renders_background):
            picture["background"] = background
        if picture and not pixels:
            raise TypeError(f"This environment has no option {', '.join(picture)}. Is its Pixels form meant?")
        self.render_mode = render_mode
        self._window = Window(type(self).__name__) if render_mode == "human" else None
        if not has_display():
            # check_env tries each mode of an instance. The class keeps "human", or gym.make would fake it.
            self.metadata = self.metadata | {"render_modes": ["rgb_array"]}
        self.pixels = pixels
        self._pixel_form = PixelObservations(self.backdrop, **picture) if pixels else None
        self.observation_space = self._pixel_form.space if self._pixel_form else state_space
        self._new_background = None if background is None else sources.source(background)
        self._background: sources.Background | None = None
        self._background_option = background
        self._evaluating = False
        # Extras are what moves in the picture and not in the world. They follow the episode's clock.
        self._has_extras = bool(self._new_background or (self._pixel_form and self._pixel_form.distraction))
        self._clock = 0

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """`gym.make` sets this from its arguments, and a dataset stores it to make the environment again."""
        if spec and (given := self._background_option) and spec.kwargs.get("background") == given:
            spec = replace(spec, kwargs=spec.kwargs | {"background": sources.storable(given)})
        self._spec = spec

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        warn_of_reset_options(options)
        super().reset(seed=seed)
        if seed is not None:
            self._evaluating = seed >= FIRST_EVALUATION_SEED
        self._restart()
        self._clock = 0
        if self._has_extras:
            # A child stream, so that extras never change what happens in the world.
            self._reset_extras(self.np_random.spawn(1)[0])
        self._show()
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        reward, terminated, info = self.advance(action)
        self._clock += 1
        self._show()
        return self._observation(first=False), reward, terminated, False, info

    def observe(self) -> Array:
        """The observation of the current state, as if an episode began there."""
        return self._observation(first=True)

    def _observation(self, first: bool) -> Array:
        if pixels := self._pixel_form:
            return pixels.show(self._draw(pixels.size), self._behind(pixels.size), self._clock, first)
        return self.state_observation()

    def _reset_extras(self, rng: np.random.Generator) -> None:
        # Each has a stream of its own, and so is the same whichever others are on.
        for_background, for_bodies = rng.spawn(2)
        if self._pixel_form:
            self._pixel_form.reset(rng)
        if self._new_background:
            self._background = self._new_background(for_background, self._evaluating)
        self._cast(for_bodies)

    def _cast(self, rng: np.random.Generator) -> None:
        """Start the episode's bodies that are only drawn."""

    def _behind(self, size: int) -> Array | None:
        """The picture that takes the backdrop's place."""
        return self._background.picture(self._clock, size) if self._background else None

    def _rendered(self) -> Array:
        return compositing.replace(self._draw(RENDER_PIXELS), self.backdrop, self._behind(RENDER_PIXELS))

    def render(self) -> Any:
        if self._window:
            self._window.show(self._rendered())
        return self._rendered() if self.render_mode == "rgb_array" else None

    def _show(self) -> None:
        if self._window:
            self._window.show(self._rendered(), after=1 / self.metadata["render_fps"])

    def close(self) -> None:
        """A subclass that overrides this must call it."""
        if self._window:
            self._window.close()

    @abstractmethod
    def _restart(self) -> None: ...

    @abstractmethod
    def advance(self, action: Any) -> Outcome:
        """One step, without the cost of observing it."""

    @abstractmethod
    def state_observation(self) -> Array:
        """What the state form of this environment observes now."""

    @abstractmethod
    def _draw(self, size: int) -> Array: ...

    @abstractmethod
    def get_state(self) -> Array:
        """The simulator's state as a float64 vector. The stream `np_random` is not part of it."""

    @abstractmethod
    def set_state(self, state: Array) -> None: ...

    @abstractmethod
    def positions(self, states: Array) -> Array:
        """The coordinates in which the harness measures distances, for one state or a batch."""

    @abstractmethod
    def demonstrators(self) -> dict[str, Demonstrator]: ...

    @abstractmethod
    def reference_returns(self, horizon: int) -> tuple[float, float]:
        """The expected return of a uniformly random policy, and of the optimum or else the expert."""

    def idle_return(self, horizon: int) -> float:
        """The expected return of the zero action, or of the best discrete action that never changes."""
        zero = np.zeros(self.action_space.shape or ())
        return self.mean_return(lambda: zero, horizon, _IDLE_EPISODES)

    def without_solver_state(self, state: Array) -> Array:
        """The part of a state that says where the world is, and not how a step was computed."""
        return state

    def may_label(self, states: Array) -> Array:
        """Whether an action-free agent may be shown the action taken in each of these states."""
        return np.ones(len(states), dtype=bool)

    def _sampled_references(
        self, expert: Callable[[], Action], horizon: int, episodes: int
    ) -> tuple[float, float]:
        self.action_space.seed(0)
        random_return = self.mean_return(self.action_space.sample, horizon, episodes)
        return random_return, self.mean_return(expert, horizon, episodes)

    def mean_return(self, policy: Callable[[], Action], horizon: int, episodes: int) -> float:
        """Over the episodes of the seeds from 0 up. It resets the world."""
        return float(np.mean([self._episode_return(policy, horizon, seed) for seed in range(episodes)]))

    def _episode_return(self, policy: Callable[[], Action], horizon: int, seed: int) -> float:
        self.reset(seed=seed)
        total = 0.0
        for _ in range(horizon):
            reward, terminated, _ = self.advance(policy())
            total += reward
            if terminated:
                break
        return total


class FloorPlan(NamedTuple):
    image: Array
    extent: tuple[float, float, float, float]  # left, right, bottom, top, in position coordinates


class Mapped(Simulator):
    """A world whose first two position coordinates are a place on a floor."""

    @abstractmethod
    def floor_plan(self) -> FloorPlan:
        """A picture of the empty world, drawn without OpenGL."""


class KnownReachability(Simulator):
    """A world whose true reachability is known."""

    @abstractmethod
    def reach_probability(self, state: Array, target: Array, tolerance: float) -> float:
        """The chance that the right action leads from `state` to within `tolerance` of state `target`."""


class KnownKernels(Simulator):
    """A world with a few actions whose kernels are known, over a finite set of cells and outcomes."""

    @abstractmethod
    def cells(self, states: Array) -> Array: ...

    @abstractmethod
    def outcomes(self, states: Array, next_states: Array) -> Array: ...

    @abstractmethod
    def outcome_distribution(self) -> Array:
        """Probabilities by cell, action and outcome."""


class HasController(Simulator):
    """A world with a known low-level controller."""

    @abstractmethod
    def controller(self, displacement: Array) -> Action:
        """The action that comes closest to a wanted change of position, knowing nothing of walls."""


def simulator_of(env: gym.Env[Any, Any]) -> Simulator:
    if not isinstance(env.unwrapped, Simulator):
        raise TypeError(f"{env} is not an af-envs environment")
    return env.unwrapped
