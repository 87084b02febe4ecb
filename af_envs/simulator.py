"""What every environment offers beyond Gymnasium: its true state, its demonstrators and its map."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Action = Array | int

OBSERVATION_PIXELS = 64
RENDER_PIXELS = 256


class Demonstrator(Protocol):
    """A behaviour policy. It reads the true state, so state and pixel datasets share trajectories."""

    @property
    def max_steps(self) -> int: ...

    def begin(self, rng: np.random.Generator) -> Array:
        """Start an episode, and give the simulator state that it starts from."""

    def act(self, state: Array, rng: np.random.Generator) -> Action: ...


class FloorPlan(NamedTuple):
    image: Array
    extent: tuple[float, float, float, float]  # left, right, bottom, top, in position coordinates


class Simulator(gym.Env[Array, Any], ABC):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, state_space: gym.spaces.Box, pixels: bool, render_mode: str | None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}")
        self.render_mode = render_mode
        self.pixels = pixels
        frame_space = gym.spaces.Box(0, 255, (OBSERVATION_PIXELS, OBSERVATION_PIXELS, 3), np.uint8)
        self.observation_space = frame_space if pixels else state_space

    def observe(self) -> Array:
        """The observation of the current state."""
        return self._draw(OBSERVATION_PIXELS) if self.pixels else self._state_observation()

    def render(self) -> Any:
        return self._draw(RENDER_PIXELS) if self.render_mode else None

    @abstractmethod
    def _state_observation(self) -> Array: ...

    @abstractmethod
    def _draw(self, size: int) -> Array: ...

    @property
    @abstractmethod
    def is_random(self) -> bool:
        """Whether one action can lead from one state to different ones."""

    @abstractmethod
    def get_state(self) -> Array:
        """The whole simulator state as a float64 vector. The stream `np_random` is not part of it."""

    @abstractmethod
    def set_state(self, state: Array) -> None: ...

    @abstractmethod
    def positions(self, states: Array) -> Array:
        """The coordinates in which the harness measures distances, for one state or a batch."""

    @abstractmethod
    def controller(self, displacement: Array) -> Action:
        """The action that comes closest to a wanted change of position, knowing nothing of walls."""

    @abstractmethod
    def reach_probability(self, state: Array, target: Array, tolerance: float) -> float:
        """The chance that the right action leads from `state` to within `tolerance` of state `target`."""

    @abstractmethod
    def demonstrators(self) -> dict[str, Demonstrator]: ...

    @abstractmethod
    def reference_returns(self, horizon: int) -> tuple[float, float]:
        """The expected return of a uniformly random policy, and of the optimum or else the expert."""

    @abstractmethod
    def floor_plan(self) -> FloorPlan:
        """A picture of the empty world, drawn without OpenGL."""


def simulator_of(env: gym.Env[Any, Any]) -> Simulator:
    if not isinstance(env.unwrapped, Simulator):
        raise TypeError(f"{env} is not an af-envs environment")
    return env.unwrapped
