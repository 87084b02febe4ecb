"""Maze tasks."""

from dataclasses import replace

from af_datasets.tasks.entries.derived import from_pixels, mixes, with_pixels
from af_datasets.tasks.task import Task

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
    highest_return=1.0,
    evaluation_episodes=50,
)
_POINT_MAZE_THIN = replace(
    _POINT_MAZE, name="point-maze-thin", env_id="AF/PointMazeThin-v0", seed=4, best_return=0.78592
)
_DECOY_MAZE = replace(_POINT_MAZE, name="decoy-maze", env_id="AF/DecoyMaze-v0", seed=6, label_budget=64)
_MOMENTUM_MAZE = replace(
    _POINT_MAZE,
    name="momentum-maze",
    env_id="AF/MomentumMaze-v0",
    steps=50_000,
    seed=5,
    tolerance=0.15,
    violation_radius=0.5,
    random_return=0.0,
    best_return=1.0,
)

TASKS = [
    *with_pixels(mixes(_POINT_MAZE, single="tourist"), steps=20_000),
    *with_pixels(mixes(_POINT_MAZE_THIN, single="tourist"), steps=20_000),
    *with_pixels(mixes(_MOMENTUM_MAZE, single="tourist"), steps=50_000, frame_stack=4),
    *with_pixels(mixes(_DECOY_MAZE, single="tourist"), steps=20_000, image_size=48),
    replace(from_pixels(_POINT_MAZE, steps=20_000), mix="distracted", env_options={"distraction": 0.5}),
]
