"""Can an agent tell which part of its observation it controls?

The observation is a place and a television's channel. Each action is a step left or right, with one of
two buttons pressed. The sofa on the right pays 1 on channel 1 and nothing on channel 0.
"""

from typing import Any

from af_envs.controls.corridor import Corridor, Effect

_MAP = """
$..S..G
$..S..0
"""


def _step(direction: int, channels: tuple[int, ...]) -> Effect:
    return lambda x, _: [(x + direction, channel) for channel in channels]


class RemoteTV(Corridor):
    def __init__(self, **options: Any) -> None:
        super().__init__(_MAP, [_step(way, (button,)) for way in (-1, 1) for button in (0, 1)], **options)


class NoisyTV(Corridor):
    """The buttons do nothing, and the channel changes by itself."""

    def __init__(self, **options: Any) -> None:
        super().__init__(_MAP, [_step(way, (0, 1)) for way in (-1, 1) for _ in (0, 1)], **options)
