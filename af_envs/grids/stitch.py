"""Can an agent join pieces of other people's walks, and take one step that nobody took?

The demonstrators know the long way round, each a part of it. They enter the doorway `D` from the
west and turn back, and none enters the closet `z`.
"""

from typing import Any

import numpy as np

from af_envs.arrays import Array
from af_envs.grids.env import GridEnv
from af_envs.grids.layout import SLIP, asked_for
from af_envs.layouts.maps import MapText, Square
from af_envs.simulator import Demonstrator
from af_envs.tabular.demonstrator import TableDemonstrator, greedy, normalised

# A letter names the room that a cell belongs to; a digit is a door between two rooms.
_MAP = """
############
#zz#aa#dddG#
#zzaaa#dddd#
###aaaDEddd#
#Saaaa#dddd#
#aaaaa####3#
#1#####cccc#
#bbbbb#cccc#
#bbbbb#cccc#
#bbbbb#cccc#
#bbbbb2cccc#
############
"""


class GridStitch(GridEnv):
    def __init__(
        self,
        map: MapText | None = None,
        start: Square | None = None,
        goal: Square | None = None,
        **options: Any,
    ) -> None:
        layout = asked_for(_MAP, map, start, goal, floor=".")
        self._has_rooms = map is None and start is None and goal is None
        super().__init__(layout, layout.mdp(*layout.moves(SLIP), step_reward=-0.01), **options)

    def demonstrators(self) -> dict[str, Demonstrator]:
        if not self._has_rooms:
            return self._strangers()
        everywhere = "SaD1b2c3dEG"
        return {
            "leaver": self._walker("SaD1b", start="Sa", goal="b", noise=0.3, steps=14),
            "doorman": self._walker("SaD", start="Sa", goal="D", noise=0.6, steps=20),
            "courier": self._walker("1b2c", start="1b", goal="c", noise=0.2, steps=12),
            "climber": self._walker("2c3dE", start="2c", goal="E", noise=0.4, steps=20),
            "finisher": self._walker("3dEG", start="3dE", goal="G", noise=0.5, steps=20),
            "returner": self._walker("Sa1b2c", start="bc", goal="S", noise=0.3, steps=20),
            # Starts anywhere, but stops well before it could have gone the long way round.
            "rambler": self._walker(everywhere, start=everywhere[:-1], goal="G", noise=0.8, steps=16),
        }

    def _strangers(self) -> dict[str, Demonstrator]:
        """For a user's map, which has no named rooms. Each starts anywhere, and walks a part of the way."""
        mdp, steps = self.mdp, (self.layout.width + self.layout.height) // 2
        best, anywhere = (
            greedy(mdp.action_values(mdp.optimal_values(4 * steps))),
            (~mdp.terminal).astype(float),
        )
        return {
            name: TableDemonstrator((1 - noise) * best + noise * mdp.uniform_policy(), anywhere, steps)
            for name, noise in (("finisher", 0.2), ("doorman", 0.5), ("rambler", 0.8))
        }

    def _walker(self, territory: str, start: str, goal: str, noise: float, steps: int) -> TableDemonstrator:
        """Head for the `goal` cells without leaving the territory, and err at the rate `noise`."""
        layout = self.layout
        door, beyond = layout.cells("D"), layout.cells("E")
        shortcut = (door[:, None] & beyond[layout.neighbours]) | (beyond[:, None] & door[layout.neighbours])
        allowed = layout.cells(territory)[layout.neighbours] & ~shortcut
        costs = self._steps_after_move(allowed, layout.cells(goal))
        policy = (1 - noise) * greedy(-costs) + noise * normalised(allowed)
        return TableDemonstrator(policy, layout.cells(start).astype(float), steps)

    def _steps_after_move(self, allowed: Array, goal: Array) -> Array:
        distance = np.where(goal, 0.0, len(goal))
        for _ in range(len(goal)):
            costs = np.where(allowed, distance[self.layout.neighbours], np.inf)
            distance = np.minimum(distance, costs.min(axis=1) + 1)
        return costs
