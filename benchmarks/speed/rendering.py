"""Pixel steps a second at 64×64, beside Gymnasium's own renderer in the same run. For docs/performance.md."""

import os
import tempfile
import time
from typing import Any

import gymnasium as gym

from af_envs.rendering.gl import activate_backend
from benchmarks.manual import publish_table
from benchmarks.speed.measuring import PAGE, in_fresh_process

SECONDS = 4
ROUNDS = 3
LOOKS: dict[str, dict[str, Any]] = {
    "flat": {},
    "textured": {"look": "textured"},
    "textured, 3 ghosts, procedural background": {
        "look": "textured",
        "ghosts": 3,
        "background": "procedural",
    },
}


def steps_per_second(env: gym.Env[Any, Any], draws_itself: bool) -> float:
    env.action_space.seed(0)
    env.reset(seed=0)
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
        if not draws_itself:
            env.render()
        steps += 1
    return steps / (time.perf_counter() - started)


def best_rate(env_id: str, options: dict[str, Any]) -> float:
    draws_itself = "Pixels" in env_id
    if not draws_itself:
        options = {"render_mode": "rgb_array", "width": 64, "height": 64}
    with gym.make(env_id, **options) as env:
        rates = [steps_per_second(env, draws_itself) for _ in range(ROUNDS)]
    return max(rates)


def measured(env_id: str, options: dict[str, Any], variables: dict[str, str]) -> float:
    """In a process of its own: ours switches Mesa's threads off, and the peer must keep them."""
    with tempfile.TemporaryDirectory() as folder:  # Gymnasium's HalfCheetah leaves a log file
        return in_fresh_process(best_rate, env_id, options, variables=variables, cwd=folder)


def main() -> None:
    variables = dict(os.environ)  # before activate_backend changes them
    variables["MUJOCO_GL"], rows = activate_backend(), []
    for robot in ("Hopper", "HalfCheetah"):
        theirs = measured(f"{robot}-v5", {}, variables)
        for look, options in LOOKS.items():
            ours = measured(f"AF/{robot}Pixels-v0", options, variables)
            rows.append([f"{robot}, {look}", f"{ours:,.0f}", f"{theirs:,.1f}", f"{ours / theirs:.0f}×"])
    publish_table(PAGE, "rendering", ["steps a second", "af-envs", "Gymnasium v5", "ratio"], rows)


if __name__ == "__main__":
    main()
