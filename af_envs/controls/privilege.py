"""What if the demonstrators make a move that the agent cannot?

The goal lies behind a moat, which only a leap clears. The logs are the same whether or not the agent
can leap, however unlike the demonstrators are.
"""

from typing import Any

from af_envs.controls.corridor import Corridor, shift

_MAP = "$..S..0G"
_ACTIONS = (shift(-1), shift(1), shift(2))


class SharedLeap(Corridor):
    def __init__(self, **options: Any) -> None:
        super().__init__(_MAP, _ACTIONS, **options)


class PrivilegedLeap(Corridor):
    """Only with `privileged=True`, as while its datasets are collected, is the leap an action."""

    def __init__(self, privileged: bool = False, **options: Any) -> None:
        super().__init__(_MAP, _ACTIONS if privileged else _ACTIONS[:-1], **options)
