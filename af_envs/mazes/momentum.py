"""Can an agent act from video, where one frame does not tell the state?

The ball keeps about 70% of its velocity from step to step, so only a clip shows where it is going.
The only reward comes three steps after the ball first touches the goal.
"""

from typing import Any

import gymnasium as gym
import numpy as np

from af_envs.arrays import Array
from af_envs.mazes.world import Maze
from af_envs.simulator import Outcome

DELAY = 3
_TOP_SPEED = 1.5  # a bound with room for a bounce; the servos ask for at most 1


class MomentumMaze(Maze):
    gain = 0.35
    patience = 2

    def _state_space(self) -> gym.spaces.Box:
        low = np.array([0, 0, -_TOP_SPEED, -_TOP_SPEED, 0], dtype=np.float32)
        high = np.array([*self.layout.size, _TOP_SPEED, _TOP_SPEED, DELAY + 1], dtype=np.float32)
        return gym.spaces.Box(low, high)

    def advance(self, action: Any) -> Outcome:
        # The count of steps since the touch lives in MuJoCo's user data, to be saved with the state.
        clock = self.data.userdata
        if self._roll(action) or clock[0]:
            clock[0] = min(clock[0] + 1, DELAY + 1)
        paid = bool(clock[0] > DELAY)
        return Outcome(float(paid), paid, {"is_success": paid})

    def state_observation(self) -> Array:
        return np.concatenate([self.data.qpos, self.data.qvel, self.data.userdata], dtype=np.float32)

    def positions(self, states: Array) -> Array:
        return np.concatenate([states[..., self._qpos], states[..., self._qvel]], axis=-1)
