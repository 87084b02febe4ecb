"""Which of the moving things is the agent?

Other balls walk the point maze as randomly chosen demonstrators would, so nothing in how one ball moves
gives it away. Only the agent's moves depend on the action, and but for mimics, on who demonstrates.
"""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.backgrounds.blotches import Blotches
from af_envs.layouts.maps import checked_integer, checked_share
from af_envs.layouts.rooms import checked_seed
from af_envs.mazes.demonstrators import STYLES
from af_envs.mazes.env import PointMaze
from af_envs.mazes.glyphs import GlyphPainter
from af_envs.mazes.model import maze_xml
from af_envs.physics import mujoco
from af_envs.rendering.camera import Camera

_SCENES = 2**31
_SHARED_OPTIONS = ("map", "start", "goal", "square_size", "layout_seed", "style_seed")


class DecoyMaze(PointMaze):
    """The decoys and the background follow from the time and from a scene's number, which the state holds."""

    def __init__(
        self,
        decoys: int = 5,
        likeness: float = 0.0,
        mimics: int = 0,
        look_seed: int | None = None,
        **options: Any,
    ) -> None:
        """`likeness` is how far the decoys' colours lie toward the agent's. `mimics` is how many of
        them set out under the same demonstrator as the agent's ball. `look_seed` deals each ball a hue
        and a shape, neither of which is its own alone."""
        if (look_seed := checked_seed("look_seed", look_seed)) is not None and likeness:
            raise ValueError("look_seed deals the colours, so it cannot be combined with likeness")
        self._decoys = checked_integer("decoys", decoys, 0, len(palette.DECOYS))
        self._mimics = checked_integer("mimics", mimics, 0, self._decoys)
        unlike = (1 - checked_share("likeness", likeness)) * np.subtract(palette.DECOYS, palette.AGENT)
        colours = tuple(map(tuple, (palette.AGENT + unlike[:decoys]).round()))
        super().__init__(**options)
        self._rehearsal = PointMaze(**{name: options[name] for name in _SHARED_OPTIONS if name in options})
        self._painter = None
        if look_seed is not None:
            self._painter = GlyphPainter(self.layout, 1 + self._decoys, np.random.default_rng([look_seed, 3]))
        stage = mujoco.MjModel.from_xml_string(maze_xml(self.layout, decoys=colours))
        self._camera = Camera(stage, "observer")
        self._scene: _Scene | None = None

    def _state_space(self) -> gym.spaces.Box:
        high = np.tile(self.layout.size.astype(np.float32), 1 + self._decoys)
        return gym.spaces.Box(np.zeros_like(high), high)

    def _restart(self) -> None:
        super()._restart()
        self.data.userdata[0] = self.np_random.integers(_SCENES)

    def _state_at(self, place: Array) -> Array:
        state = super()._state_at(place)
        state[-1] = self.data.userdata[0]
        return state

    def _state_under(self, driver: int, place: Array) -> Array:
        """A scene's number also names the mimics' driver, so that the state alone replays an episode."""
        state = self._state_at(place)
        if self._mimics:
            state[-1] += driver - state[-1] % len(STYLES)
        return state

    def state_observation(self) -> Array:
        return self._places().astype(np.float32)

    def _draw(self, size: int) -> Array:
        if self._painter:
            scene, behind = self._current_scene(), super()._behind(size)
            behind = scene.background.picture(self.data.time, size) if behind is None else behind
            return self._painter.draw(self._places().reshape(-1, 2), scene.tints, behind)
        frame = self._camera.draw(self._places(), size)
        if self._background:
            return frame
        background = self._current_scene().background.picture(self.data.time, size)
        return np.where((frame == palette.FLOOR).all(axis=2, keepdims=True), background, frame)

    def _behind(self, size: int) -> Array | None:
        """A painter has already blended the background in, along antialiased edges."""
        return None if self._painter else super()._behind(size)

    def _places(self) -> Array:
        return np.concatenate([self.data.qpos, *self._current_scene().places(round(self.data.time))])

    def _current_scene(self) -> "_Scene":
        number = int(self.data.userdata[0]) % _SCENES
        if self._scene is None or self._scene.number != number:
            self._scene = _Scene(number, self._decoys, self._mimics, self._rehearsal)
        return self._scene

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_scene": None}  # it holds generators, and is rebuilt from its number


class _Scene:
    def __init__(self, number: int, decoys: int, mimics: int, rehearsal: PointMaze) -> None:
        backdrop, *own, paint = np.random.default_rng(number).spawn(2 + decoys)
        self.tints = paint.uniform(-1, 1, (1 + decoys, 3))
        self.number, self.background = number, Blotches(backdrop)
        firsts = [number % len(STYLES)] * mimics + [None] * (decoys - mimics)
        self._walks = [_walk(rehearsal, first, rng) for first, rng in zip(firsts, own, strict=True)]
        self._so_far = list[list[Array]]()

    def places(self, time: int) -> list[Array]:
        while len(self._so_far) <= time:
            self._so_far.append([next(walk) for walk in self._walks])
        return self._so_far[time]


def _walk(maze: PointMaze, first: int | None, rng: np.random.Generator) -> Iterator[Array]:
    """When one demonstrator's episode would end, another takes the ball over where it is."""
    drivers, state = list(maze.demonstrators().values()), None
    while True:
        driver = drivers[rng.integers(len(drivers)) if first is None else first]
        first = None
        start = driver.begin(rng)
        state = start if state is None else state
        for _ in range(driver.max_steps):
            yield maze.positions(state)
            maze.set_state(state)
            arrived = maze.advance(driver.act(state, rng)).terminated
            state = maze.get_state()
            if arrived:
                break
