"""Steps a second of `af_envs.make_vec`, beside `gym.make_vec` in the same run. For docs/performance.md."""

import time
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

import af_envs
from af_datasets.types import Array
from af_envs.batch.rules import RULES
from benchmarks.manual import publish_table
from benchmarks.speed.measuring import PAGE

COPIES = 64
STEPS = 200
ROUNDS = 3


def steps_per_second(envs: gym.vector.VectorEnv[Any, Any, Any], batches: list[Array]) -> float:
    envs.reset(seed=0)
    started = time.perf_counter()
    for actions in batches:
        envs.step(actions)
    return len(batches) * COPIES / (time.perf_counter() - started)


def row(name: str) -> list[str]:
    """All play the same episodes, and take turns so that a busy spell hits them alike."""
    env_id = f"AF/{name}-v0"
    with (
        closing(gym.make_vec(env_id, COPIES)) as looped,
        closing(af_envs.make_vec(env_id, COPIES, threads=1)) as one,
        closing(af_envs.make_vec(env_id, COPIES, threads=2)) as two,
    ):
        looped.action_space.seed(0)
        batches = [looped.action_space.sample() for _ in range(STEPS)]
        rounds = [[steps_per_second(envs, batches) for envs in (looped, one, two)] for _ in range(ROUNDS)]
    rates = np.max(rounds, axis=0)
    return [name, *(f"{rate:,.0f}" for rate in rates), f"{rates[2] / rates[0]:.1f}×"]


def main() -> None:
    columns = ["steps a second", "`gym.make_vec`", "`af_envs.make_vec`, 1 thread", "2 threads", "ratio"]
    rows = [row(world.__name__) for world in RULES]
    publish_table(PAGE, "vector", columns, rows)


if __name__ == "__main__":
    main()
