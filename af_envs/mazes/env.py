"""Can an agent tell a neighbouring state from a reachable one?

States on the two sides of a wall are close in the data and far apart in the maze. Step length alone
rules out a jump over the thick wall. It does not rule out one over the thin wall.
"""

from typing import Any

import gymnasium as gym
import numpy as np

from af_envs.arrays import Array
from af_envs.mazes.world import Maze
from af_envs.simulator import HasController, KnownReachability, Outcome


class PointMaze(Maze, KnownReachability, HasController):
    def _state_space(self) -> gym.spaces.Box:
        return gym.spaces.Box(np.zeros(2, np.float32), self.layout.size.astype(np.float32))

    def advance(self, action: Any) -> Outcome:
        arrived = self._roll(action)
        return Outcome(1.0 if arrived else -0.01, arrived, {"is_success": arrived})

    def state_observation(self) -> Array:
        return self.data.qpos.astype(np.float32)

    def positions(self, states: Array) -> Array:
        return self._place(states)

    def controller(self, displacement: Array) -> Array:
        return self.action_for(np.clip(displacement, -1, 1).astype(np.float32))

    def reach_probability(self, state: Array, target: Array, tolerance: float) -> float:
        displacement = self.positions(target) - self.positions(state)
        if np.abs(displacement).max() > 1 + tolerance:
            return 0.0
        current = self.get_state()
        self.set_state(state)
        self._roll(self.controller(displacement))
        miss = np.linalg.norm(self.data.qpos - self.positions(target))
        self.set_state(current)
        return float(miss <= tolerance)


class PointMazeThin(PointMaze):
    barrier = 0.5
