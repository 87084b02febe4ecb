"""An episode in two parts: what a dataset shows, and what it withholds."""

from dataclasses import dataclass

import numpy as np

from af_datasets.types import Array, Observations

NO_SEED = -1


@dataclass(frozen=True)
class Episode:
    demonstrator_id: int
    observations: Observations
    rewards: Array
    terminated: bool
    final_missing: bool = False  # the log had no final observation, and the last row repeats the one before

    def __len__(self) -> int:
        return len(self.rewards)


@dataclass(frozen=True)
class Withheld:
    seed: int
    states: Array  # without columns, for an environment that cannot save its state
    actions: Array
    known: Array  # which of the actions are real: imported logs may lack some or all

    @classmethod
    def whole(cls, seed: int, actions: Array, states: Array | None = None) -> "Withheld":
        no_states = np.empty((len(actions) + 1, 0))
        return cls(seed, no_states if states is None else states, actions, np.ones(len(actions), dtype=bool))


Pair = tuple[Episode, Withheld]
