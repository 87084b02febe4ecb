"""Was that step chosen, or luck?

Bridges run between pits. Some are ice and some are firm, and the logs show as many falls from either. The
way to the key and through the door crosses firm ones. The short cuts cross ice.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from af_envs import palette
from af_envs.arrays import Array
from af_envs.chance.demonstrators import demonstrators_of
from af_envs.chance.generator import generated
from af_envs.chance.picture import KEY, picture_of
from af_envs.chance.rules import SIGNS, SURFACES, Rules
from af_envs.grids.env import require_room_in_frames
from af_envs.grids.layout import MOVES, Layout
from af_envs.instances.wiring import shuffled_actions
from af_envs.layouts.maps import MapText, Square, checked_integer, checked_share, read_map, with_ends
from af_envs.layouts.rooms import LARGEST_SEED, checked_seed
from af_envs.simulator import Demonstrator, FloorPlan, Mapped
from af_envs.tabular.env import TabularEnv

REWARDS = ("goal", "progress")

_MOST_ROOMS = 21  # a side, which fills the largest map


class Chance(TabularEnv, Mapped):
    """The observation is x, y, whether the key is held, and the surface underfoot."""

    def __init__(
        self,
        size: int = 4,
        layout_seed: int = 0,
        map: MapText | None = None,
        start: Square | None = None,
        goal: Square | None = None,
        slip: float = 0.6,
        surfaces: int = 2,
        shortcuts: float = 0.9,
        reward: str = "goal",
        ice_seed: int | None = None,
        wiring_seed: int | None = None,
        **options: Any,
    ) -> None:
        self._seed = checked_integer("layout_seed", layout_seed, 0, LARGEST_SEED)
        if checked_integer("surfaces", surfaces, 2, len(SURFACES)) % 2:
            raise ValueError(f"surfaces must be even, since half of them are ice, not {surfaces}")
        if reward not in REWARDS:
            raise ValueError(f"reward must be {' or '.join(repr(name) for name in REWARDS)}, not {reward!r}")
        kinds = SURFACES  # icy and firm ones by turns
        if (seed := checked_seed("ice_seed", ice_seed)) is not None:
            shuffled = np.random.default_rng([seed, 4]).permutation(list(SURFACES[:surfaces]))
            kinds = "".join(shuffled) + SURFACES[surfaces:]
        if map is None:
            dials = (
                checked_integer("size", size, 2, _MOST_ROOMS),
                kinds[:surfaces],
                checked_share("shortcuts", shortcuts),
            )
            signs = generated(*dials, np.random.default_rng(self._seed))
        else:
            signs = np.char.replace(read_map(map, SIGNS), "~", kinds[0])
        self._signs = with_ends(signs, start, goal, barred="#XKD")
        self.map = "\n".join("".join(row) for row in self._signs)
        self.ice = "".join(sorted(kinds[::2]))
        self.rules = Rules(Layout(self.map), self.ice)
        self._plain = mdp = self.rules.mdp(checked_share("slip", slip), reward == "progress")
        seed = checked_seed("wiring_seed", wiring_seed)
        self._moves = moves = np.arange(len(MOVES)) if seed is None else shuffled_actions(len(MOVES), seed)
        rewired = replace(mdp, successors=mdp.successors[:, moves], chances=mdp.chances[:, moves])
        super().__init__(rewired, sensed=self.rules.surfaces(), **options)
        require_room_in_frames(self, max(signs.shape))
        self._backgrounds: dict[tuple[int, bool], Array] = {}

    def demonstrators(self) -> dict[str, Demonstrator]:
        plain = demonstrators_of(self.rules, self._plain, np.random.default_rng([self._seed, 1]))
        return {name: replace(own, policy=own.policy[:, self._moves]) for name, own in plain.items()}

    def outcomes(self, states: Array, next_states: Array) -> Array:
        """The move that was made: 0 to 3 for up, right, down and left, or 4 for none."""
        return _direction(self.positions(next_states) - self.positions(states))

    def outcome_distribution(self) -> Array:
        positions = self.mdp.positions
        moves = _direction(positions[self.mdp.successors] - positions[:, None, None])
        return (self.mdp.chances[..., None] * np.eye(len(MOVES) + 1)[moves]).sum(axis=2)

    def floor_plan(self) -> FloorPlan:
        height, width = self._signs.shape
        return FloorPlan(picture_of(self._signs, 12), (-0.5, width - 0.5, -0.5, height - 0.5))

    def _draw(self, size: int) -> Array:
        (height, width), (x, y, key) = self._signs.shape, self.mdp.positions[self._index].astype(int)
        cell = size // max(height, width)
        top, left = (size - cell * height) // 2, (size - cell * width) // 2
        if (size, key) not in self._backgrounds:
            # With the key in hand, it is gone from its square and the doors stand open.
            signs = np.where(key & np.isin(self._signs, ["K", "D"]), ".", self._signs)
            background = self._backgrounds[size, key] = np.full((size, size, 3), palette.WALL, dtype=np.uint8)
            background[top : top + cell * height, left : left + cell * width] = picture_of(signs, cell)
        frame, row, column = (
            self._backgrounds[size, key].copy(),
            top + (height - 1 - y) * cell,
            left + x * cell,
        )
        for inset, colour in (cell // 8, palette.AGENT), *[((cell + 2) // 3, KEY)] * key:
            frame[row + inset : row + cell - inset, column + inset : column + cell - inset] = colour
        return frame


def _direction(changes: Array) -> Array:
    fits = changes[..., :2] @ MOVES.T
    return np.where(fits.max(axis=-1) > 0, fits.argmax(axis=-1), len(MOVES))
