"""The picture of docs/pixels.md: each robot's observations under the options that change its looks."""

from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from af_datasets.types import Array
from af_envs.simulator import simulator_of
from benchmarks.paths import IMAGES

STEPS = {"Hopper": 80, "HalfCheetah": 30, "Walker2d": 90, "Reacher": 8, "Pusher": 20}
ROWS: tuple[dict[str, Any], ...] = (
    {},
    {"look": "textured"},
    {"look": "textured", "ghosts": 2},
    {"look": "textured", "ghosts": 3, "background": "procedural"},
)
ZOOM = 2


def observation(robot: str, seed: int, options: dict[str, Any]) -> Array:
    with gym.make(f"af_envs:AF/{robot}Pixels-v0", **options) as env:
        world = simulator_of(env)
        expert, rng = world.demonstrators()["expert"], np.random.default_rng(seed)
        env.reset(seed=seed)
        for _ in range(STEPS[robot]):
            frame = env.step(expert.act(world.get_state(), rng))[0]
    return np.pad(frame, ((1, 1), (1, 1), (0, 0)), constant_values=255)


def main() -> None:
    rows = [np.hstack([observation(robot, seed, row) for seed, robot in enumerate(STEPS)]) for row in ROWS]
    sheet = np.vstack(rows).repeat(ZOOM, axis=0).repeat(ZOOM, axis=1)
    Image.fromarray(sheet).save(IMAGES / "looks.png", optimize=True)


if __name__ == "__main__":
    main()
