"""Pixel steps a second at 64×64, beside Gymnasium's own renderer in the same run. For docs/performance.md."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym

from af_bench.reports.tables import Sheet
from af_envs.rendering.gl import activate_backend
from benchmarks.manual import publish

SECONDS = 4
ROUNDS = 3
LOOKS = {
    "flat": {},
    "textured": {"look": "textured"},
    "textured, 3 ghosts, procedural background": {
        "look": "textured",
        "ghosts": 3,
        "background": "procedural",
    },
}


def steps_per_second(env, draws_itself):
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


def best_rate(env_id, options):
    with (
        gym.make(env_id, **options)
        if "Pixels" in env_id
        else gym.make(env_id, render_mode="rgb_array", width=64, height=64) as env
    ):
        return max(steps_per_second(env, "Pixels" in env_id) for _ in range(ROUNDS))


def measured(env_id, variables, **options):
    """In a process of its own: ours switches Mesa's threads off, and the peer must keep them."""
    code = f"import benchmarks.speed.rendering as m; print(m.best_rate({env_id!r}, {options!r}))"
    with tempfile.TemporaryDirectory() as folder:  # Gymnasium's HalfCheetah leaves a log file
        return float(subprocess.check_output([sys.executable, "-c", code], env=variables, cwd=folder))


if __name__ == "__main__":
    variables = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    variables["MUJOCO_GL"], rows = activate_backend(), []
    for robot in ("Hopper", "HalfCheetah"):
        theirs = measured(f"{robot}-v5", variables)
        for look, options in LOOKS.items():
            ours = measured(f"AF/{robot}Pixels-v0", variables, **options)
            rows.append([f"{robot}, {look}", f"{ours:,.0f}", f"{theirs:,.1f}", f"{ours / theirs:.0f}×"])
    publish(
        "docs/performance.md",
        "rendering",
        Sheet("", ["steps a second", "af-envs", "Gymnasium v5", "ratio"], rows).markdown(),
    )
