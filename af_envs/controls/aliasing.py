"""What happens when two actions look alike?

If they are alike for good, nobody can label them and nobody needs to. If they differ later, the
observation is not Markov, and the logs do not say which of them to take.
"""

from typing import Any

from af_envs.arrays import Array
from af_envs.controls.corridor import Corridor, Effect, shift

_TRACK = "..S.......G"


class DistinctActions(Corridor):
    def __init__(self, **options: Any) -> None:
        super().__init__(_TRACK, [shift(-1), shift(1), shift(2)], step_reward=-0.01, **options)


class AliasedActions(Corridor):
    def __init__(self, **options: Any) -> None:
        super().__init__(_TRACK, [shift(-1), shift(1), shift(1)], step_reward=-0.01, **options)


# The upper row has the latch set. Every step forward sets or clears it, except the last, from `D`.
_LATCHED_TRACK = """
$...CDG
$.S.CD0
"""
_DOOR = 5


def _forward(latch: int) -> Effect:
    return lambda x, y: [(x + 1, y if x >= _DOOR else latch)]


class VisibleActuator(Corridor):
    def __init__(self, **options: Any) -> None:
        super().__init__(_LATCHED_TRACK, [shift(-1), _forward(0), _forward(1)], **options)

    def may_label(self, states: Array) -> Array:
        # A label on the deciding step could be traced to its episode's reward.
        return ~self.layout.cells("C")[self.cells(states)]


class HiddenActuator(VisibleActuator):
    def __init__(self, **options: Any) -> None:
        super().__init__(observed=1, **options)
