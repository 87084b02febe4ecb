"""What does an action do here?

The action commands the left and the right wheel. Each terrain rewires them in a way of its own, which no
observation shows. A few labels have to cover every terrain and every heading.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra

from af_envs import palette
from af_envs.arrays import Array
from af_envs.instances.styles import restyled
from af_envs.layouts.maps import (
    MapText,
    Square,
    checked_integer,
    checked_share,
    read_map,
    require_a_way,
    squares,
    with_ends,
)
from af_envs.layouts.rooms import LARGEST_SEED
from af_envs.mazes.squares import Squares
from af_envs.physics import MujocoWorld, mujoco
from af_envs.rover.demonstrators import EXPERT, STYLES, Driver
from af_envs.rover.model import GOAL_RADIUS, RADIUS, SUBSTEPS, ground_picture, ground_width, rover_model
from af_envs.rover.terrain import LAWN, SIGNS, TERRAINS, generated, generated_along, terrain_numbers, wirings
from af_envs.simulator import Demonstrator, FloorPlan, Mapped, Outcome

_STEP_COST = 0.002
_PLAN_PIXELS = 512
_MOST_ROOMS = 12  # a side
_FASTEST = 2.0  # a bound with room for a bounce


class Rover(MujocoWorld, Mapped):
    """The observation is x, y, the heading's cosine and sine, the three velocities, and a one-hot terrain."""

    reference_episodes = 200
    backdrop = (palette.VOID,)

    def __init__(
        self,
        size: int = 3,
        layout_seed: int = 0,
        map: MapText | None = None,
        start: Square | None = None,
        goal: Square | None = None,
        terrains: int = 3,
        way: int | None = None,
        mixed: bool = False,
        smooth: bool = False,
        bonus: float = 0.0,
        **options: Any,
    ) -> None:
        seed = checked_integer("layout_seed", layout_seed, 0, LARGEST_SEED)
        for_wirings, for_rooms = np.random.default_rng(seed).spawn(2)
        if map is None:
            size, terrains = (
                checked_integer("size", size, 2, _MOST_ROOMS),
                checked_integer("terrains", terrains, 1, len(TERRAINS)),
            )
            if way is None:
                signs = generated(size, terrains, for_rooms)
            else:
                signs = generated_along(size, terrains, checked_integer("way", way, 2, size**2), for_rooms)
        else:
            signs = read_map(map, SIGNS)
        self._signs = signs = with_ends(signs, start, goal)
        require_a_way(signs)
        self.map = "\n".join("".join(row) for row in signs)
        self.starts, self.goals = squares(signs, "S") + 0.5, squares(signs, "G") + 0.5
        self._terrains, self._wirings = terrain_numbers(signs), wirings(for_wirings, mixed)
        floor = Squares(signs[::-1].T != "#", 1.0)
        ends = floor.numbers[*squares(signs, "G").T]
        ways = dijkstra(floor.moves, directed=False, indices=ends, min_only=True).reshape(floor.floor.shape)
        self._ways_left = np.where(np.isfinite(ways), ways, 0) / ways[*squares(signs, "S").T].max()
        self._smooth, self._reached = smooth, np.isfinite(ways).astype(float)
        self._bonus = checked_share("bonus", bonus)
        self._grounds: dict[int, Array] = {}
        self._last_square = np.array(self._terrains.shape) - 1
        low = [0, 0, -1, -1, *[-_FASTEST] * 3, *[0] * len(TERRAINS)]
        high = [*self._terrains.shape, 1, 1, *[_FASTEST] * 3, *[1] * len(TERRAINS)]
        model, space = rover_model(signs), gym.spaces.Box(*np.array([low, high], dtype=np.float32))
        super().__init__(model, mujoco.MjData(model), space, **options)

    def _restart(self) -> None:
        self.set_state(self.state_near(self.np_random.choice(self.starts), self.np_random))

    def advance(self, action: Any) -> Outcome:
        before = self.data.qpos.copy()
        self.data.ctrl[:] = self.controls(before, self._controls(action))
        mujoco.mj_step(self.model, self.data, SUBSTEPS)
        arrived = bool(self.arrived(self.data.qpos))
        return Outcome(float(self.rewards(before, self.data.qpos)), arrived, {"is_success": arrived})

    def state_observation(self) -> Array:
        return self.observations(self.data.qpos, self.data.qvel)

    # These take one pose or a batch.
    def _square(self, qpos: Array) -> tuple[Array, Array]:
        square = np.minimum(np.maximum(qpos[..., :2], 0), self._last_square).astype(np.intp)
        return square[..., 0], square[..., 1]

    def terrain(self, qpos: Array) -> Array:
        return self._terrains[self._square(qpos)]

    def rewards(self, qpos: Array, next_qpos: Array) -> Array:
        """The share of the way that was made, so that an agent which masters some terrains scores some."""
        progress = self._way_left(qpos) - self._way_left(next_qpos)
        return progress - _STEP_COST + self._bonus * self.arrived(next_qpos)

    def _way_left(self, qpos: Array) -> Array:
        """That of the square, or if smooth a bilinear mean over the nearest squares of floor."""
        if not self._smooth:
            return self._ways_left[self._square(qpos)]
        places = qpos[..., :2].reshape(-1, 2).T - 0.5
        total, weight = (
            ndimage.map_coordinates(own, places, order=1, mode="nearest")
            for own in (self._ways_left, self._reached)
        )
        return (total / np.maximum(weight, 1e-9)).reshape(qpos.shape[:-1])

    def wiring(self, qpos: Array) -> Array:
        return self._wirings[self.terrain(qpos)]

    def controls(self, qpos: Array, actions: Array) -> Array:
        return (self.wiring(qpos) * actions[..., None, :]).sum(axis=-1)

    def arrived(self, qpos: Array) -> Array:
        return np.square(qpos[..., None, :2] - self.goals).sum(axis=-1).min(axis=-1) <= GOAL_RADIUS**2

    def observations(self, qpos: Array, qvel: Array) -> Array:
        underneath = self.terrain(qpos)[..., None] == np.arange(len(TERRAINS))
        return np.concatenate([_placed(qpos), qvel, underneath], axis=-1, dtype=np.float32)

    def pose(self, states: Array) -> Array:
        return states[..., self._qpos]

    def positions(self, states: Array) -> Array:
        """The place, and the heading as a point on a circle of radius 1."""
        return _placed(self.pose(states))

    def state_near(self, centre: Array, rng: np.random.Generator) -> Array:
        """At rest within that square, with any heading."""
        state = np.zeros(self._state_size)
        state[self._qpos] = *(centre + (0.5 - RADIUS) * rng.uniform(-1, 1, 2)), rng.uniform(-np.pi, np.pi)
        return state

    def demonstrators(self) -> dict[str, Demonstrator]:
        styles, floor = restyled(STYLES, self._style_seed), self._floor(f"#{LAWN}")
        return {name: self.rewired(Driver(style, self, floor)) for name, style in styles.items()}

    def _floor(self, barred: str) -> Array:
        """By x and y, the squares from which a goal can be reached without crossing a barred one."""
        signs = self._signs[::-1].T
        parts = ndimage.label(~np.isin(signs, list(barred)))[0]
        return np.isin(parts, parts[signs == "G"])

    def reference_returns(self, horizon: int) -> tuple[float, float]:
        expert, rng = self.rewired(Driver(EXPERT, self, self._floor("#"))), np.random.default_rng(0)
        return self._sampled_references(
            lambda: expert.act(self.get_state(), rng), horizon, self.reference_episodes
        )

    def _behind(self, size: int) -> Array:
        if size not in self._grounds:
            self._grounds[size] = ground_picture(self._signs, size)
        background = super()._behind(size)
        # Half of the ground stays, since the terrain is a part of the task.
        return self._grounds[size] if background is None else self._grounds[size] // 2 + background // 2

    def floor_plan(self) -> FloorPlan:
        image, (y, x) = ground_picture(self._signs, _PLAN_PIXELS), np.divide(self._signs.shape, 2)
        ticks = np.linspace(-0.5, 0.5, _PLAN_PIXELS) * ground_width(self._signs)
        image[self.arrived(np.stack(np.meshgrid(x + ticks, y - ticks), axis=-1))] = palette.GOAL
        return FloorPlan(image, (*(x + ticks[[0, -1]]), *(y + ticks[[0, -1]])))


def _placed(qpos: Array) -> Array:
    return np.concatenate([qpos[..., :2], np.cos(qpos[..., 2:]), np.sin(qpos[..., 2:])], axis=-1)
