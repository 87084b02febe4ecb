"""The diversity dial: demonstrators who are part themselves and part the average of their group."""

from collections.abc import Sequence

import numpy as np

from af_envs.arrays import Action, Array
from af_envs.simulator import Demonstrator


class Blended:
    """At diversity 0 all demonstrators of a group are clones, and at 1 each is itself."""

    def __init__(self, own: Demonstrator, group: Sequence[Demonstrator], diversity: float) -> None:
        self._own, self._group, self._diversity = own, group, diversity
        self.max_steps = own.max_steps

    def begin(self, rng: np.random.Generator) -> Array:
        starts = [member.begin(rng) for member in self._group]
        opener = self._pick(rng)
        self.max_steps = opener.max_steps
        return next(start for member, start in zip(self._group, starts, strict=True) if member is opener)

    def act(self, state: Array, rng: np.random.Generator) -> Action:
        return self._pick(rng).act(state, rng)

    def _pick(self, rng: np.random.Generator) -> Demonstrator:
        return (
            self._own if rng.random() < self._diversity else self._group[int(rng.integers(len(self._group)))]
        )
