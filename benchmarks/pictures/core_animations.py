"""The animation on each page of docs/core: two tuning instances side by side, to show what is redrawn."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from af_datasets.generating.rollouts import demonstrators_of
from af_datasets.tasks.entries import TASKS
from af_datasets.tasks.task import Task
from af_datasets.types import Array
from af_envs.simulator import simulator_of
from benchmarks.manual import CORE_PAGES
from benchmarks.paths import IMAGES

SIDE, GAP = 192, 8
# For each page: who plays, how many frames are shown, and options for the picture.
SCENES: dict[str, tuple[str, int, dict[str, Any]]] = {
    "chance": ("hasty", 100, {}),
    "grounding": ("racer", 80, {}),
    "patchwork": ("patch-3", 30, {"look": "textured"}),
    "play": ("brisk-player", 40, {}),
    "tabletop": ("deft", 40, {}),
    "distracted": ("deft", 25, {}),
    "cheetah": ("expert", 25, {}),
    "decoys": ("tourist", 25, {}),
}


def frames(task: Task, who: str, count: int, options: dict[str, Any]) -> Iterator[Array]:
    with gym.make(task.env_id, render_mode="rgb_array", **task.env_options, **options) as env:
        world, rng = simulator_of(env), np.random.default_rng(task.instance)
        demonstrator, ended = demonstrators_of(task, env)[task.demonstrators.index(who)], True
        for _ in range(count):
            if ended:
                observation, _ = env.reset(seed=int(rng.integers(1000)))
                demonstrator.begin(rng)
                ended = False
            else:
                observation, _, ended, _, _ = env.step(demonstrator.act(world.get_state(), rng))
            picture = Image.fromarray(observation[..., -3:] if world.pixels else world.render())
            resampling = Image.Resampling.NEAREST if world.pixels else Image.Resampling.BOX
            yield np.array(picture.resize((SIDE, SIDE), resampling))


def main() -> None:
    (IMAGES / "core").mkdir(exist_ok=True)
    for task, name in CORE_PAGES.items():
        left, right = (list(frames(TASKS[task].redrawn(own), *SCENES[name])) for own in (100, 101))
        gap = np.full((SIDE, GAP, 3), 255, dtype=np.uint8)
        film = np.concatenate([left, [gap] * len(left), right], axis=2)
        # One palette for all frames, so that a frame stores only what moved.
        colours = Image.fromarray(np.vstack(list(film[::5]))).quantize(255, Image.Quantize.MAXCOVERAGE)
        first, *rest = (
            Image.fromarray(frame).quantize(palette=colours, dither=Image.Dither.NONE) for frame in film
        )
        first.save(IMAGES / "core" / f"{name}.gif", save_all=True, append_images=rest, duration=120, loop=0)


if __name__ == "__main__":
    main()
