"""Which of the agent's actions does what. Knowing what the plain actions do then replaces no label."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from af_envs.arrays import Action, Array
from af_envs.simulator import Demonstrator

_STRIDE = 2**61 - 1  # a prime, so that seeds step through every wiring before one comes again


def _numbered(size: int, seed: int, signings: int) -> tuple[Array, int]:
    """An order and a number below `signings`. Number 0, which changes nothing, is left out.

    Two action dimensions have only seven other wirings, so independent draws would often repeat one.
    """
    number = 1 + (seed + 1) * _STRIDE % (math.factorial(size) * signings - 1)
    left, order = list(range(size)), []
    while left:
        number, place = divmod(number, len(left))
        order.append(left.pop(place))
    return np.array(order), number


def shuffled_actions(count: int, seed: int) -> Array:
    """For each of the agent's discrete actions, the world's own action that it stands for."""
    return _numbered(count, seed, 1)[0]


@dataclass(frozen=True)
class Wiring:
    """A permutation with signs, of continuous actions whose dimensions have the same symmetric bounds."""

    order: Array  # for each control, the action dimension that drives it
    signs: Array

    @classmethod
    def drawn(cls, size: int, seed: int) -> Self:
        order, bits = _numbered(size, seed, 2**size)
        return cls(order, (1 - 2 * (bits >> np.arange(size) & 1)).astype(np.float32))

    def controls(self, actions: Array) -> Array:
        """For one action or a batch."""
        return actions[..., self.order] * self.signs

    def action(self, controls: Array) -> Array:
        return (controls * self.signs)[self.order.argsort()]


@dataclass(frozen=True)
class Rewired:
    """A demonstrator who knows the wiring."""

    plain: Demonstrator
    wiring: Wiring

    @property
    def max_steps(self) -> int:
        return self.plain.max_steps

    def begin(self, rng: np.random.Generator) -> Array:
        return self.plain.begin(rng)

    def act(self, state: Array, rng: np.random.Generator) -> Action:
        return self.wiring.action(np.asarray(self.plain.act(state, rng)))
