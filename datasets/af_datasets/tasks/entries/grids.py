"""Gridworld tasks."""

from dataclasses import replace

from af_datasets.tasks.entries.derived import clones, mixes, with_pixels
from af_datasets.tasks.task import Task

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
    portable=True,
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

TASKS = [
    *with_pixels(mixes(_GRID_STITCH, single="rambler"), steps=10_000),
    *with_pixels(mixes(_GRID_SLIP, single="rambler"), steps=20_000),
    clones(_GRID_SLIP),
]
