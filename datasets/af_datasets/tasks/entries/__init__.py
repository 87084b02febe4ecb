"""The catalog's entries. One entry says all there is to say about a task."""

from af_datasets.tasks.entries import challenge, controls, core, grids, mazes, robots, tabletop

_FAMILIES = grids, controls, mazes, robots, tabletop, challenge, core
TASKS = {task.id: task for family in _FAMILIES for task in family.TASKS}
