"""The suites: their tasks, and the runs that make up an entry.

A task with several `label_budgets` is run on several instances: instance k with seed k, at each budget.
Any other task is run on the catalog's instance, at its one budget, with several seeds.
"""

from collections.abc import Iterable
from typing import NamedTuple

from af_bench.errors import BenchError
from af_datasets.errors import DatasetError
from af_datasets.tasks.entries import TASKS
from af_datasets.tasks.lookup import find_task, instance_id, without_instance

MOST_PROBES = 500
CURVE_SEEDS = 3
INSTANCES = 5  # that a core suite ranks

_CONTROLS = (
    *("theorem-choice", "theorem-chance", "fork-choice", "fork-chance", "remote-tv", "noisy-tv"),
    *("distinct-actions", "aliased-actions", "visible-actuator", "hidden-actuator"),
    *("shared-leap", "privileged-leap", "swirl", "swirl-islands"),
)


def _diverse(seeds: int, *names: str) -> dict[str, int]:
    return {f"af/{name}/diverse-v0": seeds for name in names}


def _core(*names: str) -> dict[str, int]:
    return {f"af/{name}-v0": INSTANCES for name in names}


# Each suite's tasks, with the number of seeds or instances.
SUITES = {
    "core-state": _core("chance/core", "grounding/core", "patchwork/core", "tabletop/core-play"),
    "core-pixels": _core(
        "tabletop-pixels/core",
        "tabletop-pixels/core-distracted",
        "half-cheetah-pixels/core",
        "decoys-pixels/core",
    ),
    "challenge": {
        f"af/{family}/{level}-v0": 5
        for family in ("chance", "grounding", "decoys-pixels", "patchwork")
        for level in ("easy", "hard")
    },
    "grid": _diverse(5, "grid-stitch", "grid-slip"),
    "controls": _diverse(5, *_CONTROLS),
    "mujoco-state": _diverse(5, "point-maze", "point-maze-thin", "momentum-maze")
    | _diverse(3, "hopper", "half-cheetah", "walker2d", "reacher", "pusher"),
    "mujoco-pixels": _diverse(3, "point-maze-pixels")
    | {"af/point-maze-pixels/distracted-v0": 3}
    | _diverse(3, "momentum-maze-pixels", "reacher-pixels", "half-cheetah-pixels"),
}


# These keep their tasks, datasets and entries. docs/submitting.md has the rule.
SUCCESSORS = {"challenge": ("core-state", "core-pixels")}


def superseded(suite: str | None) -> str:
    """The words that follow a retired suite's name wherever it is shown, and none for another suite."""
    return f" (superseded by {' and '.join(SUCCESSORS[suite])})" if suite in SUCCESSORS else ""


def short_name(dataset: str) -> str:
    """Such as hopper, or point-maze-pixels-distracted."""
    return dataset.removeprefix("af/").removesuffix("-v0").removesuffix("/diverse").replace("/", "-")


def curve_budgets(dataset: str) -> tuple[int, int]:
    """The other two points of a label curve: a quarter of the task's budget, and four times it."""
    budget = find_task(dataset).label_budget
    return budget // 4, 4 * budget


def trace_folder(dataset: str, labels: int | None = None) -> str:
    """`labels` are given where an entry runs the dataset at several budgets."""
    return short_name(dataset) + ("" if labels is None else f"-labels-{labels}")


def budgets_of(task: str) -> tuple[int, ...]:
    """Empty unless it is a catalog task that is run at several."""
    return TASKS[task].label_budgets if task in TASKS else ()


def task_of(dataset: str) -> str:
    """The task under which a run on this dataset counts."""
    return task if budgets_of(task := without_instance(dataset)) else dataset


def is_ranked_by_mean(suite: str) -> bool:
    """An interquartile mean would ignore the hardest tasks, and the smallest budget."""
    return all(map(budgets_of, SUITES[suite]))


class SuiteRun(NamedTuple):
    task: str  # the id of the catalog's instance
    dataset: str
    seed: int
    labels: int


def suite_runs(name: str, instances: Iterable[int] | None = None) -> list[SuiteRun]:
    """A suite's runs, each with `.task`, `.dataset`, `.seed` and `.labels`.

    `instances`, such as [100, 101], gives the same runs on other instances, for tuning.
    """
    tasks = tasks_of(name)
    asked = None if instances is None else list(instances) if isinstance(instances, Iterable) else []
    if asked is not None and (not asked or any(asked.count(instance) > 1 for instance in asked)):
        raise BenchError(
            f"instances must be a list of different integers, such as [100, 101], not {instances!r}."
        )
    try:
        return [run for task, count in tasks.items() for run in _runs_of(task, count, asked)]
    except DatasetError as error:
        raise BenchError(f"The suite {name} cannot be run on the instances {asked}: {error}") from error


def _runs_of(task: str, count: int, instances: list[int] | None) -> list[SuiteRun]:
    if budgets := budgets_of(task):
        datasets = {instance_id(task, instance): int(instance) for instance in instances or range(count)}
        return [
            SuiteRun(task, dataset, seed, labels) for labels in budgets for dataset, seed in datasets.items()
        ]
    return [
        SuiteRun(task, instance_id(task, instance), seed, find_task(task).label_budget)
        for instance in instances or [0]
        for seed in range(count)
    ]


class Part(NamedTuple):
    """The runs that make one result: the seeds of one dataset at one budget."""

    task: str
    dataset: str
    labels: int | None  # None where the budget does not vary
    seeds: tuple[int, ...]


def parts_of(runs: Iterable[SuiteRun], each_budget: bool = True) -> list[Part]:
    """Without `each_budget`, as for an agent with every action or with no label, an instance is run once."""
    seeds: dict[tuple[str, str, int | None], dict[int, None]] = {}
    for run in runs:
        labels = run.labels if each_budget and budgets_of(run.task) else None
        seeds.setdefault((run.task, run.dataset, labels), {})[run.seed] = None
    return [Part(*key, tuple(own)) for key, own in seeds.items()]


def curve_parts(task: str) -> list[Part]:
    budgets = () if budgets_of(task) else curve_budgets(task)
    return [Part(task, task, labels, tuple(range(CURVE_SEEDS))) for labels in budgets]


def ranked_instances(suite: str) -> list[tuple[str, int]]:
    """The task and the instance of each dataset that an entry needs."""
    return [
        (task, own)
        for task, count in tasks_of(suite).items()
        for own in range(count if budgets_of(task) else 1)
    ]


def suite_tasks(name: str) -> list[str]:
    """The dataset ids of a suite, such as grid or mujoco-state."""
    return list(tasks_of(name))


def tasks_of(suite: str, chosen: list[str] | None = None) -> dict[str, int]:
    """Dataset ids with their numbers of seeds. `chosen` holds ids or short names."""
    if suite not in SUITES:
        raise BenchError(f"There is no suite {suite!r}. There are: {', '.join(SUITES)}.")
    tasks = SUITES[suite]
    ids = {name: dataset for dataset in tasks for name in (dataset, short_name(dataset))}
    if unknown := [name for name in chosen or [] if name not in ids]:
        raise BenchError(f"{suite} has no task {unknown[0]!r}. It has: {', '.join(map(short_name, tasks))}.")
    return {ids[name]: tasks[ids[name]] for name in chosen or tasks}
