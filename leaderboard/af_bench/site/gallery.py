"""The datasets' cards: what each shows an agent, and how to load it."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import gymnasium as gym
import imageio.v3 as imageio

from af_bench.site.questions import question_of
from af_bench.suites import budgets_of, short_name
from af_datasets import catalog
from af_datasets.progress import say
from af_datasets.tasks.lookup import find_task
from af_datasets.tasks.task import Task
from af_envs import RenderingError
from af_envs.simulator import simulator_of


@dataclass(frozen=True)
class View:
    picture: str  # relative to the site
    observations: str
    actions: str


@dataclass(frozen=True)
class Card:
    task: Task
    view: View | None  # None where this machine cannot draw it

    @property
    def question(self) -> str:
        return question_of(self.task)

    @property
    def code(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in self.task.env_options.items())
        return (
            "import gymnasium as gym\nimport af_datasets\n\n"
            f"env = gym.make('af_envs:{self.task.env_id}'{options})\n"
            f"dataset = af_datasets.load({self.task.id!r})"
        )


def worlds(site: Path) -> dict[str, list[Card]]:
    """Those of the core suites come first."""
    views: dict[str, View | None] = {}
    cards, trouble = [], None
    first = {find_task(dataset).name for dataset in catalog() if budgets_of(dataset)}
    tasks = map(find_task, catalog())
    for task in sorted(tasks, key=lambda task: (task.name not in first, task.name, task.mix != "diverse")):
        scene = f"{task.env_id} {task.env_options}"
        if scene not in views:
            try:
                views[scene] = _view(task, site)
            except RenderingError as error:
                views[scene], trouble = None, error
        cards.append(Card(task, views[scene]))
    if trouble:
        say(f"The gallery lacks MuJoCo's pictures. {trouble}")
    return {name: list(group) for name, group in groupby(cards, lambda card: card.task.name)}


def _view(task: Task, site: Path) -> View:
    picture = f"gallery/{short_name(task.id)}.png"
    with gym.make(task.env_id, render_mode="rgb_array", **task.env_options) as env:
        observation, _ = env.reset(seed=0)
        simulator = simulator_of(env)
        imageio.imwrite(site / picture, observation[..., -3:] if simulator.pixels else simulator.render())
    return View(picture, _described(env.observation_space), _described(env.action_space))


def _described(space: gym.Space[Any]) -> str:
    return f"Box, {'×'.join(map(str, space.shape))}, {space.dtype}" if space.shape else str(space)
