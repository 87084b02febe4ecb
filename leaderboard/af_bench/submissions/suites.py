"""The ranked tasks, and how many seeds each takes."""

from af_bench.errors import BenchError
from af_datasets.tasks.lookup import find_task

MOST_PROBES = 500
CURVE_SEEDS = 3

_CONTROLS = (
    *("theorem-choice", "theorem-chance", "fork-choice", "fork-chance", "remote-tv", "noisy-tv"),
    *("distinct-actions", "aliased-actions", "visible-actuator", "hidden-actuator"),
    *("shared-leap", "privileged-leap", "swirl", "swirl-islands"),
)


def _diverse(seeds: int, *names: str) -> dict[str, int]:
    return {f"af/{name}/diverse-v0": seeds for name in names}


SUITES = {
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


def short_name(dataset: str) -> str:
    """Such as hopper, or point-maze-pixels-distracted."""
    return dataset.removeprefix("af/").removesuffix("-v0").removesuffix("/diverse").replace("/", "-")


def curve_budgets(dataset: str) -> tuple[int, int]:
    """The other two points of a label curve: a quarter of the task's budget, and four times it."""
    budget = find_task(dataset).label_budget
    return budget // 4, 4 * budget


def trace_folder(dataset: str, curve_labels: int | None = None) -> str:
    return short_name(dataset) + ("" if curve_labels is None else f"-labels-{curve_labels}")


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
