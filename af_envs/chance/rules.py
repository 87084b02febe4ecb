"""What each sign of a map does. A state is a square, with or without the key."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from af_envs.arrays import Array
from af_envs.grids.layout import Layout, slipping
from af_envs.layouts.graphs import graph_of
from af_envs.tabular.mdp import FiniteMDP, tabulated

SURFACES = "12345678"
ICE = SURFACES[::2]
CONVEYORS = "^>v<"  # in the order of the actions
LAWN = ","  # floor that the demonstrators keep off
SIGNS = f"SGXKD{LAWN}{CONVEYORS}{SURFACES}~"
_STEP_REWARD = -0.005


class Rules:
    """The states are those that can be reached from a start."""

    def __init__(self, layout: Layout, ice: str = ICE) -> None:
        self._ice = ice
        count = len(layout.signs)
        cells, keys = np.tile(np.arange(count), 2), np.arange(2).repeat(count)
        aims = layout.neighbours[cells]
        for action, belt in enumerate(CONVEYORS):
            carried = layout.cells(belt)[cells]
            aims[carried] = aims[carried, action, None]
        aims = np.where(layout.cells("D")[aims] & (keys == 0)[:, None], cells[:, None], aims)
        landings = aims + count * (keys[:, None] | layout.cells("K")[aims])
        ended = layout.cells("GX")[cells]
        landings[ended] = np.flatnonzero(ended)[:, None]

        starts = np.flatnonzero(layout.cells("S"))
        sources, targets = np.arange(len(cells)).repeat(landings.shape[1]), landings.ravel()
        hopeful = _reached(targets, sources, len(cells), np.flatnonzero(layout.cells("G")[cells]))
        if len(lost := np.setdiff1d(starts, hopeful)):
            x, y = layout.positions[lost[0]]
            raise ValueError(
                f"No way leads from the start ({x}, {y}) to the goal. A door takes a key, and a conveyor "
                "runs one way."
            )
        kept = _reached(sources, targets, len(cells), starts)
        self.cells, self.keys = cells[kept], keys[kept]
        self.signs, self.landings = layout.signs[self.cells], kept.searchsorted(landings[kept])
        self._positions = np.column_stack([layout.positions[self.cells], self.keys]).astype(float)

    def on(self, signs: str) -> Array:
        """A mask of the states whose square has one of the signs."""
        return np.isin(self.signs, list(signs))

    def mdp(self, slip: float, pays_progress: bool = False) -> FiniteMDP:
        terminal, start = self.on("GX"), self.on("S") & (self.keys == 0)
        outcomes = tabulated(*slipping(self.landings, slip * self.on(self._ice)), terminal)
        rewards = np.select([self.on("G"), self.on("X")], [1.0, -1.0], _STEP_REWARD)
        mdp = FiniteMDP(*outcomes, rewards, terminal, self.on("G"), start / start.sum(), self._positions)
        if not pays_progress:
            return mdp
        return replace(mdp, payoffs=self.on("G") / 2, progress=self._progress(start) / 2)

    def steps_left(self, allowed: Array | bool = True) -> Array:
        """To the goal if nothing slipped, by the allowed actions of each state."""
        steps = np.where(self.on("G"), 0.0, np.inf)
        while True:
            after = np.where(allowed, steps[self.landings], np.inf)
            steps, previous = np.minimum(steps, after.min(axis=1) + 1), steps
            if np.array_equal(steps, previous):
                return steps

    def _progress(self, start: Array) -> Array:
        """The share of the shortest way that is behind. That way crosses ice, so it gives no hint of safety.

        A pit has the progress of the worst square beside it, so a fall never gains.
        """
        steps, farthest = self.steps_left(), np.zeros(len(start))
        np.maximum.at(farthest, self.landings, np.where(np.isfinite(steps), steps, 0)[:, None])
        steps = np.where(self.on("X"), farthest, steps)
        return 1 - np.minimum(steps, steps[np.isfinite(steps)].max()) / steps[start].max()

    def surfaces(self) -> Array:
        """What is sensed underfoot: a surface's digit, 9 to 12 on the conveyors, and otherwise 0."""
        return np.char.find(SURFACES + CONVEYORS, self.signs) + 1


def _reached(sources: Array, targets: Array, states: int, origins: Array) -> Array:
    """In rising order. One more state leads to all the origins."""
    ends = np.append(sources, np.full(len(origins), states)), np.append(targets, origins)
    graph = graph_of(states + 1, *ends)
    return np.sort(breadth_first_order(graph, states, return_predecessors=False))[:-1]
