"""The three-state pair of the AF-SCQ paper's Theorem 7.1, as printed.

From the middle state, the first world lets the agent choose its end, and the second tosses a coin.
"""

from typing import Any

from af_envs.controls.corridor import Corridor, shift

_MAP = "0SG"


class TheoremChoice(Corridor):
    def __init__(self, **options: Any) -> None:
        super().__init__(_MAP, [shift(1), shift(-1)], **options)


class TheoremChance(Corridor):
    def __init__(self, **options: Any) -> None:
        super().__init__(_MAP, [lambda x, y: [(x + 1, y), (x - 1, y)]], **options)
