"""Other demonstrators of the same kinds, so that none can be recognised by its exact manner."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

Style = TypeVar("Style", bound=Any)  # a dataclass with a speed, a noise and a veer

_LARGEST_CHANGE = 0.15


def factors(seed: int | None, *shape: int) -> Any:
    """Numbers near 1, as nested lists. Without a seed they are exactly 1."""
    changes = np.zeros(shape) if seed is None else np.random.default_rng([seed, 2]).uniform(-1, 1, shape)
    return (1 + _LARGEST_CHANGE * changes).tolist()


def restyled(styles: Mapping[str, Style], seed: int | None) -> dict[str, Style]:
    """Under an odd seed they also veer to the other side."""
    side = -1 if seed and seed % 2 else 1
    return {
        name: replace(own, speed=speed * own.speed, noise=noise * own.noise, veer=side * veer * own.veer)
        for (name, own), (speed, noise, veer) in zip(
            styles.items(), factors(seed, len(styles), 3), strict=True
        )
    }
