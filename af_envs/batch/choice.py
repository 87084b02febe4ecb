"""Picks the fastest vector form of an environment."""

from typing import Any

import gymnasium as gym
import loky
from gymnasium.vector import VectorEnv

from af_envs.layouts.maps import checked_integer
from af_envs.simulator import Simulator

_MOST = 2**31 - 1  # MuJoCo counts in 32 bits
_GYMNASIUMS_OWN = {"vectorization_mode", "vector_kwargs", "wrappers"}


def fastest(
    env_id: str, num_envs: int, threads: int | None, options: dict[str, Any]
) -> VectorEnv[Any, Any, Any]:
    num_envs = checked_integer("num_envs", num_envs, 1, _MOST)
    # MuJoCo's own default counts the machine's cores, even those that this process may not use.
    threads = loky.cpu_count() if threads is None else checked_integer("threads", threads, 1, _MOST)
    if not options.keys() & _GYMNASIUMS_OWN and options.get("render_mode") in (None, "rgb_array"):
        single = gym.make(env_id, **options)
        world, spec = single.unwrapped, single.spec
        if spec and isinstance(world, Simulator) and _can_stand_for_all(world):
            if spec.vector_entry_point:
                return gym.make_vec(env_id, num_envs, **options)
            # Here, so that the finite worlds load no MuJoCo.
            from af_envs.batch.env import BatchEnv
            from af_envs.batch.rules import RULES

            if type(world) in RULES:
                return BatchEnv(single, num_envs, threads)
        single.close()
    options.setdefault("vectorization_mode", "sync")
    return gym.make_vec(env_id, num_envs, **options)


def _can_stand_for_all(world: Simulator) -> bool:
    """Stacks of frames, backgrounds and ghosts belong to an episode, and are no part of its state."""
    return not world.pixels and not (world.render_mode and world._has_extras)
