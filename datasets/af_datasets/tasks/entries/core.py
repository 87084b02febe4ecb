"""The tasks of the core suites. benchmarks/admission/ holds them to its test."""

from dataclasses import replace
from typing import Any

from af_datasets.tasks.entries import challenge, robots, tabletop
from af_datasets.tasks.task import Task
from af_envs.robots.patchwork import Patchwork

_OLDER = {task.id: task for family in (challenge, robots, tabletop) for task in family.TASKS}


def _core(
    older: str, budgets: tuple[int, int, int], redraws: str, options: dict[str, Any], **changes: Any
) -> Task:
    """A task like an older one. Each word of `redraws` names a seed among the environment's options."""
    task = _OLDER[f"af/{older}-v0"]
    return replace(
        task,
        env_options={**task.env_options, **options, **{f"{name}_seed": 0 for name in redraws.split()}},
        label_budgets=budgets,
        label_budget=budgets[1],
        **{"mix": "core", "labels_in": "episodes" if "Pixels" in task.env_id else "steps", **changes},
    )


def _returns(first: tuple[float, float], *others: tuple[float, float]) -> dict[str, Any]:
    """The reference returns of each ranked instance, from 0 up."""
    return {
        "random_return": first[0],
        "best_return": first[1],
        "instance_returns": dict(enumerate(others, 1)),
    }


_CHANCE = _core(
    "chance/hard",
    (16, 64, 256),
    "layout ice wiring",
    {"reward": "progress", "start": (1, 1)},  # in a corner, so that running straight ahead meets a wall
    seed=51,
    **_returns((0.01087, 1.0), (0.0109, 1.0), (0.01087, 1.0), (0.01087, 1.0), (0.01087, 1.0)),
)
_GROUNDING = _core(
    "grounding/hard",
    (16, 128, 512),
    "layout wiring style",
    {"way": 9, "mixed": True, "smooth": True, "bonus": 0.25},
    seed=52,
    steps=60_000,
    tolerance=0.1,
    violation_radius=0.23,
    highest_return=1.25,  # the whole way, and the bonus
    **_returns(
        (-0.365931, 1.123869),
        (-0.366262, 1.126683),
        (-0.4, 1.129278),
        (-0.372537, 1.116617),
        (-0.365265, 1.126631),
    ),
)
_PATCHWORK = _core(
    "patchwork/easy",
    (24, 96, 384),
    "wiring",
    {},
    seed=53,
    patchwork=Patchwork(skilled=4, kept=0.2, phases=True),
    tolerance=0.43,
    violation_radius=0.38,
    random_return=-0.242813,
)
_PLAY = _core(
    "tabletop/play",
    (24, 96, 384),
    "wiring coupling style",
    {"control": "torques"},
    mix="core-play",
    labels_in="episodes",
    seed=54,
    tolerance=0.0071,
    violation_radius=0.047,
)
_TABLETOP = _core("tabletop-pixels/diverse", (16, 128, 1024), "wiring style look", {}, seed=55)
_DISTRACTED = replace(
    _TABLETOP, mix="core-distracted", env_options={**_TABLETOP.env_options, "distraction": 0.5}
)
_CHEETAH = _core(
    "half-cheetah-pixels/diverse",
    (125, 750, 6000),
    "wiring style look",
    # Short episodes give many backgrounds, and let a budget of whole episodes reach every demonstrator.
    {"look": "textured", "background": "procedural", "repaint": True, "max_episode_steps": 125},
    seed=56,
    steps=60_000,
    evaluation_episodes=24,
    tolerance=0.49,
    violation_radius=0.48,
    random_return=-0.242815,
    best_return=656.701387,
    highest_return=3_750.0,  # 30 m/s at every step
)
_DECOYS = _core(
    "decoys-pixels/easy",
    (16, 128, 1024),
    "layout wiring style look",
    {"decoys": 5, "mimics": 5, "image_size": 64, "frame_stack": 2},
    seed=57,
    **_returns((-1.0, 0.84), (-0.99858, 0.86), (-0.99882, 0.85), (-1.0, 0.86), (-1.0, 0.84)),
)

TASKS = [_CHANCE, _GROUNDING, _PATCHWORK, _PLAY, _TABLETOP, _DISTRACTED, _CHEETAH, _DECOYS]
