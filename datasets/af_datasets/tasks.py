"""The catalog. One entry says all there is to say about a task."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from af_datasets.errors import DatasetError


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    mix: str = "diverse"
    env_id: str
    demonstrators: tuple[str, ...]
    steps: int
    seed: int
    label_budget: int
    tolerance: float  # an edge is realised by a step that lands this near its target
    violation_radius: float
    # Printed by benchmarks/reference_returns.py, and held to it by the tests.
    random_return: float
    best_return: float
    evaluation_episodes: int

    @property
    def id(self) -> str:
        return f"af/{self.name}/{self.mix}-v0"

    def score(self, episode_return: float) -> float:
        return 100 * (episode_return - self.random_return) / (self.best_return - self.random_return)


def _family(diverse: Task, single: str, pixel_steps: int) -> Iterator[Task]:
    """Both mixes, from state and from pixels. Pixel data shows the first steps of the state data."""
    for task in (diverse, replace(diverse, mix="single", demonstrators=(single,))):
        yield task
        pixel_env = task.env_id.replace("-v", "Pixels-v")
        yield replace(task, name=f"{task.name}-pixels", env_id=pixel_env, steps=pixel_steps)


_GRID_STITCH = Task(
    name="grid-stitch",
    env_id="AF/GridStitch-v0",
    demonstrators=("leaver", "doorman", "courier", "climber", "finisher", "returner", "rambler"),
    steps=10_000,
    seed=1,
    label_budget=64,
    tolerance=0.5,
    violation_radius=0.5,
    random_return=-0.57078,
    best_return=0.89,
    evaluation_episodes=20,
)
_GRID_SLIP = replace(
    _GRID_STITCH,
    name="grid-slip",
    env_id="AF/GridSlip-v0",
    demonstrators=("careful", "hasty", "rambler", "habit-0", "habit-1", "habit-2", "habit-3"),
    steps=30_000,
    seed=2,
    random_return=-1.120741,
    best_return=0.8386,
    evaluation_episodes=300,
)
_POINT_MAZE = Task(
    name="point-maze",
    env_id="AF/PointMaze-v0",
    demonstrators=("seeker", "homer", "tourist", "sprinter", "dawdler", "veerer", "stumbler"),
    steps=20_000,
    seed=3,
    label_budget=500,
    tolerance=0.25,
    violation_radius=0.25,
    random_return=-1.0,
    best_return=0.76538,
    evaluation_episodes=50,
)
_POINT_MAZE_THIN = replace(
    _POINT_MAZE, name="point-maze-thin", env_id="AF/PointMazeThin-v0", seed=4, best_return=0.78592
)

_TASKS = {
    task.id: task
    for task in (
        *_family(_GRID_STITCH, single="rambler", pixel_steps=10_000),
        *_family(_GRID_SLIP, single="rambler", pixel_steps=20_000),
        *_family(_POINT_MAZE, single="tourist", pixel_steps=20_000),
        *_family(_POINT_MAZE_THIN, single="tourist", pixel_steps=20_000),
    )
}


def catalog() -> list[str]:
    """The id of every dataset."""
    return sorted(_TASKS)


def find_task(dataset_id: str) -> Task:
    if dataset_id in _TASKS:
        return _TASKS[dataset_id]
    guesses = difflib.get_close_matches(str(dataset_id), _TASKS, n=1, cutoff=0.4)
    hint = f"Did you mean {guesses[0]}? " if guesses else ""
    raise DatasetError(f"There is no dataset {dataset_id!r}. {hint}`afbench list` shows them all.")
