"""Can an agent tell a choice from a lottery?

The safe exit `$` pays 0.75. At the fork `F`, up pays 1 and down pays 0, unless a coin decides instead.
A demonstrator who goes up as often as down leaves the same logs in both worlds.
"""

from typing import Any

from af_envs.arrays import Array
from af_envs.controls.demonstrators import diverse_demonstrators
from af_envs.grids.env import GridEnv
from af_envs.grids.layout import Layout
from af_envs.simulator import Demonstrator

_MAP = """
########
##...#G#
#$.S..F#
##...#0#
########
"""
_UP_AND_DOWN = [0, 2]


class ForkChoice(GridEnv):
    coin_decides = False

    def __init__(self, **options: Any) -> None:
        layout = Layout(_MAP)
        (successors, chances), fork = layout.moves(), layout.cells("F").argmax()
        if self.coin_decides:
            successors[fork, _UP_AND_DOWN, :2] = layout.neighbours[fork, _UP_AND_DOWN]
            chances[fork, _UP_AND_DOWN, :2] = 0.5
        super().__init__(layout, layout.mdp(successors, chances, step_reward=0.0), **options)

    def demonstrators(self) -> dict[str, Demonstrator]:
        return diverse_demonstrators(self.mdp)

    def may_label(self, states: Array) -> Array:
        return ~self.layout.cells("F")[self.cells(states)]


class ForkChance(ForkChoice):
    coin_decides = True
