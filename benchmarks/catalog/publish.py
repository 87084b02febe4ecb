"""Writes the tables of docs/environments.md, docs/tabletop.md and docs/performance.md from the catalog.

Run pin_datasets.py first: it measures what generating costs. Arguments, such as `catalog_table`, name the
only parts to write.
"""

import json
from typing import Any

import gymnasium as gym
import numpy as np

from af_agents.training.policies import mean_returns
from af_bench.demonstrators.recipes import RECIPES
from af_bench.suites import SUITES, is_ranked_by_mean, suite_runs
from af_datasets import load_arrays
from af_datasets.environments.specs import horizon_of
from af_datasets.tasks.entries import TASKS
from benchmarks.command_line import run_parts
from benchmarks.manual import publish_table
from benchmarks.paths import generation_cost_file

PAGE = "docs/environments.md"


def shape_of(space: gym.Space[Any]) -> str:
    if isinstance(space, gym.spaces.Discrete):
        return f"{space.n} discrete"
    return "×".join(map(str, space.shape or ()))


def catalog_table() -> None:
    """The core and challenge tasks have tables of their own."""
    rows = []
    starters = [task for task in TASKS.values() if not task.has_instances]
    for name in sorted({task.name.removesuffix("-pixels") for task in starters}):
        task, *_ = own = [task for task in starters if task.name == name]
        pixels = [task for task in starters if task.name == f"{name}-pixels"]
        with task.make_env() as env:
            spaces = shape_of(env.observation_space), shape_of(env.action_space), str(horizon_of(env))
        mixes = (", ".join(task.mix for task in form) for form in (own, pixels))
        rows.append([f"`{task.env_id}`", *spaces, f"`{name}`", *mixes])
    header = ["environment", "observation", "action", "horizon", "dataset name", "mixes", "mixes from pixels"]
    publish_table(PAGE, "catalog", header, rows)


def demonstrator_table() -> None:
    rows = []
    for robot in RECIPES:
        task = TASKS[f"af/{robot}/diverse-v0"]
        returns = zip(task.demonstrators, mean_returns(load_arrays(task.id))[1], strict=True)
        demonstrators = [f"{name} {mean:.4g}" for name, mean in returns]
        rows.append([robot, ", ".join(demonstrators)])
    publish_table(PAGE, "demonstrators", ["robot", "mean return in the diverse dataset"], rows)


def operator_table() -> None:
    rows = []
    for mix in ("diverse", "play"):
        task = TASKS[f"af/tabletop/{mix}-v0"]
        data = load_arrays(task.id)
        starts, ends = data.episode_bounds[:-1], data.episode_bounds[1:]
        returns, succeeded = np.add.reduceat(data.rewards, starts), data.terminations[ends - 1]
        groups = {name: data.demonstrator_ids[starts] == who for who, name in enumerate(task.demonstrators)}
        for name, own in (groups | {"all": np.ones(len(starts), dtype=bool)}).items():
            means = (
                f"{returns[own].mean():.2f}",
                f"{succeeded[own].mean():.0%}",
                f"{(ends - starts)[own].mean():.0f}",
            )
            rows.append([mix, name, f"{own.sum():,}", *means])
    header = ["mix", "demonstrator", "episodes", "mean return", "success", "steps an episode"]
    publish_table("docs/tabletop.md", "operators", header, rows)


def core_generation_table() -> None:
    rows = []
    for suite in filter(is_ranked_by_mean, SUITES):
        datasets = {run.dataset for run in suite_runs(suite)}
        costs = [json.loads(generation_cost_file(dataset).read_text()) for dataset in datasets]
        seconds, size = (sum(cost[key] for cost in costs) for key in ("seconds", "bytes"))
        memory = max(cost["megabytes"] for cost in costs)
        rows.append(
            [
                f"`{suite}`",
                str(len(costs)),
                f"{seconds / 60:.1f} min",
                f"{size / 1e9:.2f} GB",
                f"{memory:,.0f} MB",
            ]
        )
    publish_table(
        "docs/performance.md", "core-generation", ["suite", "datasets", "time", "disk", "memory"], rows
    )


def main() -> None:
    parts = catalog_table, demonstrator_table, operator_table, core_generation_table
    run_parts(__doc__, {part.__name__: part for part in parts})


if __name__ == "__main__":
    main()
