"""Can labels from one corner name the actions everywhere?

Three noisy actions push 120° apart, and all three turn by 270° from the west edge to the east edge.
Continuity carries their names across a connected arena. It cannot carry them over open water.
"""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from scipy import ndimage, special

from af_envs import palette
from af_envs.arrays import Array
from af_envs.simulator import Demonstrator, FloorPlan, KnownKernels, KnownReachability, Mapped, Outcome
from af_envs.tabular.mdp import draw_index

SIDE = 12.0
STEP = 0.5
NOISE = 0.35 * STEP
ACTIONS = 3
_MARGIN = 2.0  # of water around the arena, wider than any step
_STARTS = np.array([(2.0, 2.0), (10.0, 2.0)])
_GOALS = np.array([(2.0, 10.0), (10.0, 10.0)])
_GOAL_RADIUS = 0.75
_LABELLED_CORNER = 3.0
_CELLS_PER_SIDE = 3
_SECTORS = 12


def turn(places: Array) -> Array:
    return 1.5 * np.pi * places[..., 0] / SIDE


def mean_moves(places: Array) -> Array:
    """By place, action and axis."""
    angles = turn(places)[..., None] + 2 * np.pi * np.arange(ACTIONS) / ACTIONS
    return STEP * np.stack([np.cos(angles), np.sin(angles)], axis=-1)


class Swirl(Mapped, KnownReachability, KnownKernels):
    is_random = True
    strait = (0.0, 0.0)

    def __init__(self, **options: Any) -> None:
        super().__init__(gym.spaces.Box(-_MARGIN, SIDE + _MARGIN, (2,), np.float32), **options)
        self.action_space = gym.spaces.Discrete(ACTIONS)
        self._place = _STARTS[0]

    def _ends(self, places: Array) -> tuple[Array, Array]:
        """Which places are in the water, and which on a goal."""
        x = places[..., 0]
        wet = ((places < 0) | (places > SIDE)).any(axis=-1) | ((self.strait[0] < x) & (x < self.strait[1]))
        return wet, (np.square(places[..., None, :] - _GOALS).sum(axis=-1) <= _GOAL_RADIUS**2).any(axis=-1)

    def _restart(self) -> None:
        self._place = _STARTS[self.np_random.integers(len(_STARTS))]

    def advance(self, action: Any) -> Outcome:
        if not self.action_space.contains(action):
            raise ValueError(f"The action {action!r} is not in {self.action_space}")
        move = mean_moves(self._place)[int(action)] + NOISE * self.np_random.standard_normal(2)
        self._place = (self._place + move).clip(-_MARGIN, SIDE + _MARGIN)
        wet, arrived = self._ends(self._place)
        return Outcome(float(_reward(wet, arrived)), bool(wet or arrived), {"is_success": bool(arrived)})

    def state_observation(self) -> Array:
        return self._place.astype(np.float32)

    def get_state(self) -> Array:
        return self._place.copy()

    def set_state(self, state: Array) -> None:
        if np.shape(state) != (2,) or not np.isfinite(state).all():
            raise ValueError(f"{state!r} is not a state of this environment: take one from get_state()")
        self._place = np.array(state, dtype=np.float64)

    def positions(self, states: Array) -> Array:
        return states

    def may_label(self, states: Array) -> Array:
        return np.asarray((states < _LABELLED_CORNER).all(axis=1))

    def reach_probability(self, state: Array, target: Array, tolerance: float) -> float:
        misses = np.square(state + mean_moves(state) - target).sum(axis=1)
        return float(special.chndtr((tolerance / NOISE) ** 2, 2, misses.min() / NOISE**2))

    def cells(self, states: Array) -> Array:
        column, row = (states * _CELLS_PER_SIDE / SIDE).clip(0, _CELLS_PER_SIDE - 1).astype(int).T
        return row * _CELLS_PER_SIDE + column

    def outcomes(self, states: Array, next_states: Array) -> Array:
        """The sector of the move's direction, measured from that of action 0."""
        across, up = (next_states - states).T
        return (
            np.floor((np.arctan2(up, across) - turn(states)) * _SECTORS / (2 * np.pi)).astype(int) % _SECTORS
        )

    def outcome_distribution(self) -> Array:
        # The density of a Gaussian's direction, summed over each sector by the midpoint rule.
        angles = 2 * np.pi * (np.arange(_SECTORS * 200) + 0.5) / (_SECTORS * 200)
        along = STEP / NOISE * np.cos(angles)
        density = 1 + np.sqrt(2 * np.pi) * along * special.ndtr(along) * np.exp(along**2 / 2)
        first = density.reshape(_SECTORS, -1).sum(axis=1) / density.sum()
        distributions = [np.roll(first, action * _SECTORS // ACTIONS) for action in range(ACTIONS)]
        return np.tile(distributions, (_CELLS_PER_SIDE**2, 1, 1))

    def reference_returns(self, horizon: int) -> tuple[float, float]:
        """Dynamic programming on a fine mesh."""
        size = 400
        width = (SIDE + 2 * _MARGIN) / size
        places = _mesh(size)[::-1].transpose(1, 0, 2)
        wet, arrived = self._ends(places)

        def indices(points: Array) -> Array:
            return np.moveaxis((points + _MARGIN) / width - 0.5, -1, 0)

        landings, returns = indices(places[..., None, :] + mean_moves(places)), []
        for choose in (np.mean, np.max):
            values = np.zeros(wet.shape)
            for _ in range(horizon):
                onward = _reward(wet, arrived) + np.where(wet | arrived, 0, values)
                blurred = ndimage.gaussian_filter(onward, NOISE / width)
                values = choose(ndimage.map_coordinates(blurred, landings, order=1, mode="nearest"), axis=-1)
            returns.append(float(ndimage.map_coordinates(values, indices(_STARTS), order=1).mean()))
        return returns[0], returns[1]

    def demonstrators(self) -> dict[str, Demonstrator]:
        demonstrators = {f"habit-{number}": _Drifter(self, phase=number / 2) for number in range(2 * ACTIONS)}
        return {**demonstrators, "rambler": _Drifter(self, phase=None)}

    def dry_place(self, rng: np.random.Generator) -> Array:
        while True:
            place = rng.uniform(0, SIDE, 2)
            if not any(self._ends(place)):
                return place

    def floor_plan(self) -> FloorPlan:
        return FloorPlan(self._ground(512), (-_MARGIN, SIDE + _MARGIN, -_MARGIN, SIDE + _MARGIN))

    def _ground(self, size: int) -> Array:
        wet, goal = self._ends(_mesh(size))
        return np.array([palette.FLOOR, palette.WATER, palette.GOAL], dtype=np.uint8)[wet + 2 * goal]

    def _draw(self, size: int) -> Array:
        frame = self._ground(size)
        frame[np.linalg.norm(_mesh(size) - self._place, axis=-1) < 0.35] = palette.AGENT
        return frame


class SwirlIslands(Swirl):
    strait = (4.0, 8.0)


@dataclass(frozen=True)
class _Drifter:
    """A habit that passes slowly from one action to the next across the arena, so an id names no action.

    Of six who are half an action apart, three are pure at any place, each on another action.
    """

    world: Swirl
    phase: float | None  # None: uniformly random
    max_steps: int = 15

    def begin(self, rng: np.random.Generator) -> Array:
        return self.world.dry_place(rng)

    def act(self, state: Array, rng: np.random.Generator) -> int:
        if self.phase is None:
            return int(rng.integers(ACTIONS))
        offsets = (self.phase + 1.5 * state.sum() / SIDE - np.arange(ACTIONS)) % ACTIONS
        weights = (1.5 - 2 * np.minimum(offsets, ACTIONS - offsets)).clip(0, 1)
        return draw_index(weights.cumsum(), rng)


def _reward(wet: Array, arrived: Array) -> Array:
    return np.where(wet, -1.0, np.where(arrived, 1.0, -0.01))


def _mesh(size: int) -> Array:
    """The centres of an image's pixels, as places."""
    ticks = (np.arange(size) + 0.5) * (SIDE + 2 * _MARGIN) / size - _MARGIN
    return np.stack(np.meshgrid(ticks, ticks[::-1]), axis=-1)
