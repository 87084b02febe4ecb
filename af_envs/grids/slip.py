"""Can an agent tell a step that it can choose from one that merely happened?

The ice turns one move in five sideways. The short way runs between two rows of pits, and a planner
that takes every logged step for a choice will go there.
"""

from typing import Any

from af_envs.grids.env import GridEnv
from af_envs.grids.layout import SLIP, asked_for
from af_envs.layouts.maps import MapText, Square
from af_envs.simulator import Demonstrator
from af_envs.tabular.demonstrator import TableDemonstrator, greedy, habits

_MAP = """
##########
#~~~~~~~~#
#~~~~~~~~#
#~~XXXX~~#
#S~~~~~~G#
#~~XXXX~~#
##########
"""
_STEP_REWARD = -0.01
_PLANNING_HORIZON = 60


class GridSlip(GridEnv):
    def __init__(
        self,
        map: MapText | None = None,
        start: Square | None = None,
        goal: Square | None = None,
        **options: Any,
    ) -> None:
        layout = asked_for(_MAP, map, start, goal, floor="~")
        super().__init__(layout, layout.mdp(*layout.moves(SLIP), _STEP_REWARD), **options)

    def demonstrators(self) -> dict[str, Demonstrator]:
        mdp, dry = self.mdp, self.layout.mdp(*self.layout.moves(), _STEP_REWARD)
        anywhere = (~mdp.terminal).astype(float)
        horizon = max(_PLANNING_HORIZON, 2 * (self.layout.width + self.layout.height))
        careful, hasty = (greedy(world.action_values(world.optimal_values(horizon))) for world in (mdp, dry))
        uniform = mdp.uniform_policy()
        creatures_of_habit = {
            f"habit-{number}": TableDemonstrator(policy, anywhere, 8)
            for number, policy in enumerate(habits(len(anywhere), 4, seed=0))
        }
        return {
            "careful": TableDemonstrator(0.8 * careful + 0.2 * uniform, mdp.start, 40),
            "hasty": TableDemonstrator(0.8 * hasty + 0.2 * uniform, mdp.start, 40),
            "rambler": TableDemonstrator(0.3 * careful + 0.7 * uniform, anywhere, 40),
            **creatures_of_habit,
        }
