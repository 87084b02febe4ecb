"""One run: an agent on a dataset, over several seeds."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from af_agents import Agent
from af_bench.records.results import Result
from af_bench.running.conditions import Conditions, checked_count, checked_seeds
from af_bench.running.recipe import Recipe
from af_bench.running.runner import Plan, Runner
from af_datasets.tasks.criteria import LabelsIn


def evaluate(
    agent: str | type[Agent],
    dataset: str,
    *,
    seeds: Iterable[int] = (0, 1, 2),
    labels: int | None = None,
    labels_in: LabelsIn | None = None,
    probes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    hide_rewards: bool = False,
    hide_ids: bool = False,
    outside_data: str | None = None,
    online_steps: int | None = None,
    device: str = "auto",
    out: str | Path | None = None,
    pictures: bool = True,
    adapt: bool = False,
    jobs: int = 1,
) -> Result:
    """Fit a new agent for each seed and measure it. Gives the document that `afbench run` writes.

    `agent` is a built-in name, `package.module:Class` or a class. Your own gets a new process for each seed.
    `labels` defaults to the task's budget, or to all for an agent that uses actions, and `probes` to the
    agent's `probes_wanted`. `labels_in` is "steps" for scattered labels, or "episodes" for whole episodes.
    `outside_data` and `online_steps` declare what the method saw beyond the task.
    With `adapt`, one agent plays all of a seed's episodes. `jobs` seeds run side by side.
    With `out`, each seed is kept there as it finishes. A seed's error is raised once the others have run.
    """
    conditions = Conditions(
        labels, labels_in, probes, hide_rewards, hide_ids, adapt, outside_data, online_steps, device
    )
    plan = Plan(
        dataset, checked_seeds(seeds), conditions.labels, None if out is None else Path(out), pictures
    )
    return results_of(Recipe(agent, dict(settings or {})), conditions, [plan], jobs)[0]


def results_of(
    recipe: Recipe, conditions: Conditions, plans: list[Plan], jobs: int, new_process: bool = False
) -> list[Result]:
    """In the order of the plans. `new_process` says that this one exists for these plans alone."""
    seeds = sum(len(plan.seeds) for plan in plans)
    jobs = min(checked_count("jobs", jobs, least=1), seeds)
    with Runner(recipe, conditions, jobs, own_process=new_process and seeds == 1) as runner:
        finished = {id(plan): result for plan, result in runner.results(plans)}
    return [finished[id(plan)] for plan in plans]
