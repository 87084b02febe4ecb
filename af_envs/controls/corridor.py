"""Controls on a strip of cells. A second row, where there is one, stands for a switch and not a place."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from af_envs.controls.demonstrators import diverse_demonstrators
from af_envs.grids.env import TiledEnv
from af_envs.grids.layout import Layout
from af_envs.simulator import Demonstrator

# From (x, y) to the equally likely places that an action leads to.
Effect = Callable[[int, int], Sequence[tuple[int, int]]]


def shift(cells: int) -> Effect:
    return lambda x, y: [(x + cells, y)]


class Corridor(TiledEnv):
    def __init__(
        self, text: str, effects: Sequence[Effect], step_reward: float = 0.0, **options: Any
    ) -> None:
        layout = Layout(text)
        places = [(int(x), int(y)) for x, y in layout.positions]
        kernel = np.zeros((len(places), len(effects), len(places)))
        for cell, place in enumerate(places):
            for action, effect in enumerate(effects):
                landings = effect(*place)
                for x, y in landings:
                    kernel[cell, action, places.index((min(max(x, 0), layout.width - 1), y))] += 1 / len(
                        landings
                    )
        options.setdefault("observed", 1 if layout.height == 1 else 2)
        super().__init__(layout, layout.mdp(np.indices(kernel.shape)[2], kernel, step_reward), **options)

    def demonstrators(self) -> dict[str, Demonstrator]:
        return diverse_demonstrators(self.mdp, places=self.layout.positions[:, 0])
