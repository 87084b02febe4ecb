"""The challenge suite's tasks, and their other forms. The core suites supersede it."""

from dataclasses import replace

from af_datasets.tasks.entries import mazes, robots
from af_datasets.tasks.entries.derived import from_pixels
from af_datasets.tasks.task import Task
from af_envs.robots.patchwork import Patchwork

_STARTERS = {task.id: task for task in (*mazes.TASKS, *robots.TASKS)}

_EASY_CHANCE = Task(
    name="chance",
    mix="easy",
    env_id="AF/Chance-v0",
    env_options={"size": 4, "surfaces": 2, "layout_seed": 0},
    demonstrators=("hasty", *(f"habit-{number}" for number in range(8))),
    steps=200_000,
    seed=41,
    label_budget=64,
    tolerance=0.5,
    violation_radius=0.5,
    random_return=-1.27577,
    best_return=0.675,
    evaluation_episodes=200,
    portable=True,
)
_HARD_CHANCE = replace(
    _EASY_CHANCE,
    mix="hard",
    env_options={"size": 6, "surfaces": 8, "layout_seed": 0},
    steps=80_000,
    seed=42,
    random_return=-1.27782,
    best_return=0.495,
)

_EASY_GROUNDING = Task(
    name="grounding",
    mix="easy",
    env_id="AF/Rover-v0",
    env_options={"size": 3, "terrains": 3, "layout_seed": 0},
    demonstrators=("racer", "tourist", "reverser", "dawdler", "veerer", "stumbler"),
    steps=60_000,
    seed=43,
    label_budget=64,
    tolerance=0.096,
    violation_radius=0.21,
    random_return=-0.330739,
    best_return=0.882155,
    highest_return=1.0,
    evaluation_episodes=50,
)
_HARD_GROUNDING = replace(
    _EASY_GROUNDING,
    mix="hard",
    env_options={"size": 4, "terrains": 8, "layout_seed": 0},
    steps=100_000,
    seed=44,
    tolerance=0.094,
    violation_radius=0.2,
    random_return=-0.368425,
    best_return=0.840744,
)

_EASY_DECOYS = replace(_STARTERS["af/decoy-maze/diverse-v0"], name="decoys", mix="easy", seed=45)
_HARD_DECOYS = replace(
    _EASY_DECOYS, mix="hard", env_options={"decoys": 7, "likeness": 0.45, "mimics": 7}, seed=46
)


def _patchwork(mix: str, patchwork: Patchwork, seed: int, label_budget: int) -> Task:
    return replace(
        _STARTERS["af/half-cheetah/diverse-v0"],
        name="patchwork",
        mix=mix,
        patchwork=patchwork,
        demonstrators=patchwork.names,
        seed=seed,
        label_budget=label_budget,
    )


TASKS = [
    _EASY_CHANCE,
    _HARD_CHANCE,
    *(from_pixels(task, task.steps, image_size=72) for task in (_EASY_CHANCE, _HARD_CHANCE)),
    _EASY_GROUNDING,
    _HARD_GROUNDING,
    *(from_pixels(task, 50_000, frame_stack=2) for task in (_EASY_GROUNDING, _HARD_GROUNDING)),
    _EASY_DECOYS,
    _HARD_DECOYS,
    *(
        from_pixels(task, task.steps, image_size=48, background="procedural")
        for task in (_EASY_DECOYS, _HARD_DECOYS)
    ),
    _patchwork("easy", Patchwork(cells=6), seed=47, label_budget=400),
    _patchwork("hard", Patchwork(cells=10, skilled=5), seed=48, label_budget=64),
]
