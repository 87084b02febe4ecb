"""Writes the gallery and the tables of docs/environments.md and docs/performance.md from the catalog.

Run pin_datasets.py first: it measures what generating costs. Arguments, such as `gallery`, name
the only parts to write.
"""

import json
import sys
from itertools import groupby

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from af_bench.demonstrators.recipes import RECIPES
from af_bench.reports.tables import Sheet
from af_datasets import load_arrays
from af_datasets.tasks.entries import TASKS
from benchmarks.command_cost import cells
from benchmarks.manual import REPOSITORY, publish

PAGE = "docs/environments.md"


def shape_of(space):
    return (
        f"{space.n} discrete" if isinstance(space, gym.spaces.Discrete) else "×".join(map(str, space.shape))
    )


def catalog_table():
    rows = []
    ordered = sorted(TASKS.values(), key=lambda task: task.name)
    for _, group in groupby(ordered, lambda task: (task.name, task.level)):
        task, *others = group
        with task.make_env() as env:
            spaces = [
                shape_of(env.observation_space),
                shape_of(env.action_space),
                str(env.spec.max_episode_steps),
            ]
        mixes = ", ".join(own.mix for own in (task, *others))
        limits = [
            f"{task.tolerance:g}, {task.violation_radius:g}",
            f"{task.random_return:.5g}, {task.best_return:.5g}",
        ]
        rows.append(
            [
                f"`{task.env_id}`",
                *spaces,
                f"`{task.name}`",
                mixes,
                f"{task.steps:,}",
                f"{task.label_budget:,}",
                *limits,
            ]
        )
    header = ["environment", "observation", "action", "horizon", "dataset name", "mixes", "steps", "labels"]
    publish(PAGE, "catalog", Sheet("", [*header, "tolerance, radius", "returns at 0, 100"], rows).markdown())


def demonstrator_table():
    rows = []
    for robot in RECIPES:
        task = TASKS[f"af/{robot}/diverse-v0"]
        data = load_arrays(task.id)
        firsts = data.episode_bounds[:-1]
        returns, played_by = np.add.reduceat(data.rewards, firsts), data.demonstrator_ids[firsts]
        demonstrators = [
            f"{name} {returns[played_by == number].mean():.4g}"
            for number, name in enumerate(task.demonstrators)
        ]
        rows.append([robot, ", ".join(demonstrators)])
    publish(
        PAGE, "demonstrators", Sheet("", ["robot", "mean return in the diverse dataset"], rows).markdown()
    )


def gallery():
    shown = [
        task for task in TASKS.values() if task.mix in ("diverse", "distracted") and "pixels" in task.name
    ]
    shown += [
        TASKS[f"af/{name}/diverse-v0"]
        for name in ("fork-choice", "remote-tv", "shared-leap", "swirl-islands")
    ]
    figure = Figure(figsize=(9, 9.6), layout="constrained")
    for axes, task in zip(figure.subplots(4, 4).flat, shown, strict=True):
        with gym.make(task.env_id, render_mode="rgb_array", **task.env_options) as env:
            simulator, rng = env.unwrapped, np.random.default_rng(0)
            observation, _ = env.reset(seed=0)
            if expert := simulator.demonstrators().get("expert"):
                for _ in range(env.spec.max_episode_steps // 5):
                    observation = env.step(expert.act(simulator.get_state(), rng))[0]
            axes.imshow(observation[..., -3:] if simulator.pixels else env.render(), interpolation="nearest")
        axes.set_title(task.env_id[3:-3] + "\n(distracted)" * (task.mix == "distracted"), fontsize=10)
        axes.set_axis_off()
    figure.savefig(REPOSITORY / "docs" / "images" / "gallery.png", dpi=90)


def _generation_costs(block, names):
    def cost(name, mix):
        if f"af/{name}/{mix}-v0" not in TASKS:
            return "–"
        path = REPOSITORY / "results" / "published" / "generation" / f"af--{name}--{mix}-v0.json"
        return ", ".join(cells(json.loads(path.read_text())))

    rows = [
        [f"{name} {mix}".removesuffix(" diverse"), cost(name, mix), cost(f"{name}-pixels", mix)]
        for name, mix in names
    ]
    publish(
        "docs/performance.md", block, Sheet("", ["dataset", "from state", "from pixels"], rows).markdown()
    )


def generation_table():
    _generation_costs("generation", [(name, "diverse") for name in ("point-maze", "momentum-maze", *RECIPES)])


def challenge_generation_table():
    tasks = [task for task in TASKS.values() if task.level and "pixels" not in task.name]
    _generation_costs("challenge-generation", [(task.name, task.mix) for task in tasks])


for write in (catalog_table, demonstrator_table, gallery, generation_table, challenge_generation_table):
    if write.__name__ in sys.argv[1:] or not sys.argv[1:]:
        write()
