"""The table of environment ids. Entry points are strings, so registering imports no simulator."""

from typing import NamedTuple

import gymnasium as gym


class _Entry(NamedTuple):
    name: str
    # Stored datasets name this path in their spec, so it has to stay importable.
    entry_point: str
    horizon: int
    has_pixel_form: bool = True


_ENTRIES = (
    _Entry("GridStitch", "af_envs.grids.stitch:GridStitch", 60),
    _Entry("GridSlip", "af_envs.grids.slip:GridSlip", 60),
    _Entry("PointMaze", "af_envs.mazes.env:PointMaze", 100),
    _Entry("PointMazeThin", "af_envs.mazes.env:PointMazeThin", 100),
)


def register_all() -> None:
    for entry in _ENTRIES:
        gym.register(f"AF/{entry.name}-v0", entry.entry_point, max_episode_steps=entry.horizon)
        if entry.has_pixel_form:
            gym.register(
                f"AF/{entry.name}Pixels-v0",
                entry.entry_point,
                max_episode_steps=entry.horizon,
                kwargs={"pixels": True},
            )


def env_ids() -> list[str]:
    """Every environment id of the suite."""
    return [env_id for env_id, spec in gym.registry.items() if spec.namespace == "AF"]
