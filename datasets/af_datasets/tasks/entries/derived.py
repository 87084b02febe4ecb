"""Entries derived from others."""

from dataclasses import replace
from typing import Any

from af_datasets.tasks.task import Task


def mixes(diverse: Task, **soloists: str) -> list[Task]:
    """The entry, and one more for each mix that has a single demonstrator."""
    return [diverse, *(replace(diverse, mix=mix, demonstrators=(name,)) for mix, name in soloists.items())]


def clones(diverse: Task) -> Task:
    return replace(diverse, mix="clones", diversity=0.0)


def from_pixels(task: Task, steps: int, frame_stack: int = 1, **picture: Any) -> Task:
    """The first steps of the same trajectories, as frames."""
    return replace(
        task,
        name=f"{task.name}-pixels",
        env_id=task.env_id.replace("-v", "Pixels-v"),
        env_options={**task.env_options, "frame_stack": frame_stack, **picture},
        steps=steps,
    )


def with_pixels(tasks: list[Task], steps: int, frame_stack: int = 1, **picture: int) -> list[Task]:
    return [*tasks, *(from_pixels(task, steps, frame_stack, **picture) for task in tasks)]
