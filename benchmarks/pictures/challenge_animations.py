"""The animation on each page of docs/challenge: the easy task on the left, and the hard one on the right."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from af_datasets.generating.rollouts import demonstrators_of
from af_datasets.tasks.lookup import find_task
from af_datasets.tasks.task import Task
from af_datasets.types import Array
from af_envs.simulator import simulator_of
from benchmarks.paths import IMAGES

SIDE, GAP = 256, 8
# For each family: who plays, from which seed, how many frames are shown, and options for the picture.
SCENES: dict[str, tuple[str, int, int, dict[str, Any]]] = {
    "chance": ("hasty", 0, 100, {}),
    "grounding": ("racer", 0, 100, {}),
    "decoys-pixels": ("tourist", 0, 40, {}),
    "patchwork": ("patch-3", 0, 40, {"look": "textured"}),
}


def frames(task: Task, who: str, seed: int, count: int, options: dict[str, Any]) -> Iterator[Array]:
    with gym.make(task.env_id, render_mode="rgb_array", **task.env_options, **options) as env:
        world, rng = simulator_of(env), np.random.default_rng(seed)
        demonstrator, ended = demonstrators_of(task, env)[task.demonstrators.index(who)], True
        for _ in range(count):
            if ended:
                observation, _ = env.reset(seed=int(rng.integers(1000)))
                demonstrator.begin(rng)
                ended = False
            else:
                observation, _, ended, _, _ = env.step(demonstrator.act(world.get_state(), rng))
            picture = Image.fromarray(observation if world.pixels else world.render())
            yield np.array(picture.resize((SIDE, SIDE), Image.Resampling.NEAREST))


def main() -> None:
    for name, scene in SCENES.items():
        easy, hard = (list(frames(find_task(f"af/{name}/{level}-v0"), *scene)) for level in ("easy", "hard"))
        gap = np.full((SIDE, GAP, 3), 255, dtype=np.uint8)
        film = np.concatenate([easy, [gap] * len(easy), hard], axis=2)
        # One palette for all frames, so that a frame stores only what moved.
        colours = Image.fromarray(np.vstack(list(film[::10]))).quantize(96, Image.Quantize.MAXCOVERAGE)
        first, *rest = (
            Image.fromarray(frame).quantize(palette=colours, dither=Image.Dither.NONE) for frame in film
        )
        path = IMAGES / f"{name.removesuffix('-pixels')}.gif"
        first.save(path, save_all=True, append_images=rest, duration=120, loop=0)


if __name__ == "__main__":
    main()
