"""Writes the tables of docs/environments.md and docs/performance.md from the catalog.

Run pin_datasets.py first: it measures what generating costs. Arguments, such as `catalog_table`, name the
only parts to write.
"""

import json
from typing import Any

import gymnasium as gym

from af_bench.suites import SUITES, is_ranked_by_mean, suite_runs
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
    """The controls, and the core and challenge tasks, have tables of their own."""
    rows = []
    controls = {TASKS[dataset].name for dataset in SUITES["controls"]}
    starters = [task for task in TASKS.values() if not task.has_instances and task.name not in controls]
    for name in sorted({task.name.removesuffix("-pixels") for task in starters}):
        task, *_ = own = [task for task in starters if task.name == name]
        pixels = [task for task in starters if task.name == f"{name}-pixels"]
        with task.make_env() as env:
            spaces = shape_of(env.observation_space), shape_of(env.action_space), str(horizon_of(env))
        mixes = (", ".join(task.mix for task in form) for form in (own, pixels))
        rows.append([f"`{task.env_id}`", *spaces, f"`{name}`", *mixes])
    header = ["environment", "observation", "action", "horizon", "dataset name", "mixes", "mixes from pixels"]
    publish_table(PAGE, "catalog", header, rows)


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
    parts = catalog_table, core_generation_table
    run_parts(__doc__, {part.__name__: part for part in parts})


if __name__ == "__main__":
    main()
