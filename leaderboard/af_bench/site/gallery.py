"""A picture of each environment, and the catalog's facts about its datasets."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import gymnasium as gym
import imageio.v3 as imageio

from af_datasets import catalog
from af_datasets.progress import say
from af_datasets.task import Task
from af_datasets.tasks import find_task
from af_envs import RenderingError
from af_envs.simulator import simulator_of


@dataclass(frozen=True)
class World:
    name: str
    env_id: str
    picture: str | None  # relative to the site
    tasks: list[Task]


def worlds(site: Path) -> list[World]:
    found, trouble = [], None
    tasks = sorted(map(find_task, catalog()), key=lambda task: (task.name, task.mix != "diverse"))
    for name, group in groupby(tasks, lambda task: task.name):
        own, picture = list(group), f"gallery/{name}.png"
        try:
            _photograph(own[0].env_id, site / picture)
        except RenderingError as error:
            trouble = error
        found.append(World(name, own[0].env_id, picture if (site / picture).exists() else None, own))
    if trouble:
        say(f"The gallery lacks MuJoCo's pictures. {trouble}")
    return found


def _photograph(env_id: str, path: Path) -> None:
    with gym.make(env_id, render_mode="rgb_array") as env:
        observation, _ = env.reset(seed=0)
        simulator = simulator_of(env)
        imageio.imwrite(path, observation[..., -3:] if simulator.pixels else simulator.render())
