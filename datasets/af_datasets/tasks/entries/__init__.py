"""The catalog's entries. One entry says all there is to say about a task."""

from af_datasets.tasks.entries import challenge, controls, grids, mazes, robots

TASKS = {task.id: task for family in (grids, controls, mazes, robots, challenge) for task in family.TASKS}
