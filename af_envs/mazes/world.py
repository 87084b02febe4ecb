"""What all mazes share: the ball, its start and goal, its demonstrators and its expert."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.instances.styles import restyled
from af_envs.layouts.maps import MapText
from af_envs.layouts.rooms import checked_seed, signs_of_rooms, winding_maze
from af_envs.mazes.demonstrators import STYLES, Driver
from af_envs.mazes.geometry import BALL_RADIUS
from af_envs.mazes.layout import Folded, Layout
from af_envs.mazes.model import BORDER, SUBSTEPS, maze_xml
from af_envs.mazes.text_layout import TextLayout
from af_envs.physics import MujocoWorld, mujoco
from af_envs.simulator import Demonstrator, FloorPlan, Mapped

_PLAN_PIXELS = 512  # along the longer side
_ROOMS, _WAY = 3, 7  # of a drawn map: the rooms a side, and those from the start to the goal


class Maze(MujocoWorld, Mapped):
    barrier = 1.6  # of the built-in layout
    gain: float = SUBSTEPS
    reference_episodes = 1000
    patience = 1  # a factor on the length of demonstrations

    def __init__(
        self,
        *,
        map: MapText | None = None,
        start: Sequence[float] | None = None,
        goal: Sequence[float] | None = None,
        square_size: float | None = None,
        layout_seed: int | None = None,
        **options: Any,
    ) -> None:
        if (seed := checked_seed("layout_seed", layout_seed)) is not None:
            if map is not None:
                raise ValueError("layout_seed draws a map, so give only one of the two")
            map = _drawn_map(np.random.default_rng(seed))
        if map is None and square_size is not None:
            raise ValueError("square_size is the size of a map's squares, so it needs a map")
        self.layout: Layout = (
            Folded(self.barrier, start, goal)
            if map is None
            else TextLayout(map, 1.0 if square_size is None else square_size, start, goal)
        )
        self.walls = self.layout.walls
        model = mujoco.MjModel.from_xml_string(maze_xml(self.layout, self.gain))
        super().__init__(model, mujoco.MjData(model), self._state_space(), **options)

    @abstractmethod
    def _state_space(self) -> gym.spaces.Box: ...

    def _restart(self) -> None:
        self.set_state(self._state_at(self.layout.start(self.np_random)))

    def _roll(self, action: Any) -> bool:
        """Move the ball for one step, and say whether it is on the goal."""
        self.data.ctrl[:] = self._controls(action)
        mujoco.mj_step(self.model, self.data, SUBSTEPS)
        return bool(self.layout.on_goal(self.data.qpos))

    def _state_at(self, place: Array) -> Array:
        state = np.zeros(self._state_size)
        state[self._qpos] = place
        return state

    def _state_under(self, driver: int, place: Array) -> Array:
        """The state in which the demonstrator of this number begins."""
        return self._state_at(place)

    def _place(self, states: Array) -> Array:
        return states[..., self._qpos]

    def demonstrators(self) -> dict[str, Demonstrator]:
        return {
            name: self.rewired(
                Driver(style, self.layout, partial(self._state_under, number), self._place, self.patience)
            )
            for number, (name, style) in enumerate(restyled(STYLES, self._style_seed).items())
        }

    def reference_returns(self, horizon: int) -> tuple[float, float]:
        route = self.layout.way_to(self.layout.goals, clearance=1.5 * BALL_RADIUS, over_lawn=True)

        def expert() -> Array:
            heading = route.heading(self.data.qpos)
            return self.action_for(heading / max(1.0, np.abs(heading).max()))

        return self._sampled_references(expert, horizon, self.reference_episodes)

    def floor_plan(self) -> FloorPlan:
        layout, (right, top) = self.layout, (self.layout.size + BORDER).tolist()
        density = _PLAN_PIXELS / (max(right, top) + BORDER)
        across, up = (np.linspace(-BORDER, end, round(density * (end + BORDER))) for end in (right, top))
        points = np.stack(np.meshgrid(across, up[::-1]), axis=-1)
        image = np.full((*points.shape[:2], 3), palette.FLOOR, dtype=np.uint8)
        # Row by row, since all pixels against all goals and walls would take gigabytes.
        image[np.array([layout.on_goal(row) for row in points])] = palette.GOAL
        image[layout.in_wall(points)] = palette.WALL
        return FloorPlan(image, (-BORDER, right, -BORDER, top))


def _drawn_map(rng: np.random.Generator) -> list[str]:
    passages, way = winding_maze(_ROOMS, _WAY, rng)
    signs = signs_of_rooms(passages, np.full(_ROOMS**2, "."), way[0], way[-1])
    return ["".join(row) for row in signs[1:-1, 1:-1]]  # a maze has outer walls of its own
