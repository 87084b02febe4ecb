"""Stepping, generating, sampling and starting up, each beside a peer. For docs/performance.md."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import minari
import mujoco
import numpy as np
from gymnasium.envs.mujoco.half_cheetah_v5 import HalfCheetahEnv
from minigrid.wrappers import FullyObsWrapper, ImgObsWrapper

import af_datasets
from af_datasets.types import Array
from af_envs.physics import MujocoWorld
from af_envs.rendering.gl import activate_backend
from af_envs.robots.policy import WEIGHTS, NoisyPolicy, Policy
from benchmarks.manual import publish_table
from benchmarks.speed.measuring import PAGE, empty_dataset_root, in_fresh_process, seconds_of

COPIES = 1024
CHEETAH, CHEETAH_PIXELS = "af/half-cheetah/expert-v0", "af/half-cheetah-pixels/expert-v0"
# Fewer steps than ours, since the peers are slow. Their start-up is left out; ours is not.
PEER_STEPS = {False: 20_000, True: 300}


def rate(work: Callable[[], object], units: int = 1, seconds: float = 1.5) -> float:
    """Units a second, in the best of three rounds."""

    def one_round() -> float:
        calls, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < seconds or not calls:
            work()
            calls += 1
        return calls * units / elapsed

    return max(one_round() for _ in range(3))


def four_rooms() -> gym.Env[Any, Any]:
    return ImgObsWrapper(FullyObsWrapper(gym.make("MiniGrid-FourRooms-v0")))


def single_rate(env: gym.Env[Any, Any]) -> float:
    assert isinstance(env.action_space, gym.spaces.Discrete)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=1000).tolist()
    env.reset(seed=0)

    def work() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return rate(work, len(actions))


def vector_rate(envs: gym.vector.VectorEnv[Any, Any, Any]) -> float:
    assert isinstance(envs.single_action_space, gym.spaces.Discrete)
    batches = np.random.default_rng(0).integers(envs.single_action_space.n, size=(10, COPIES))
    envs.reset(seed=0)
    return rate(lambda: [envs.step(actions) for actions in batches], 10 * COPIES)


def our_generation(dataset_id: str) -> float:
    started = time.perf_counter()
    af_datasets.generate(dataset_id, workers=2, force=True)
    return af_datasets.load(dataset_id).total_steps / (time.perf_counter() - started)


def collector_rate(pixels: bool) -> float:
    """The same noisy expert on Gymnasium's environment, written by Minari's DataCollector."""
    plain = gym.make("HalfCheetah-v5", render_mode="rgb_array" if pixels else None, width=64, height=64)
    env = minari.DataCollector(
        gym.wrappers.AddRenderObservation(plain) if pixels else plain, jpeg_encoding=False
    )
    expert = Policy.read(WEIGHTS / "half-cheetah" / "expert.npz")
    assert isinstance(plain.unwrapped, HalfCheetahEnv)
    observe, rng = plain.unwrapped._get_obs, np.random.default_rng(0)
    demonstrator = NoisyPolicy(expert, observe, observe, np.ones(6), noise=0.1)
    env.reset(seed=0)
    start = demonstrator.begin(rng)
    started = time.perf_counter()
    for _ in range(PEER_STEPS[pixels]):
        if any(env.step(demonstrator.act(start, rng))[2:4]):
            env.reset()
    env.create_dataset("peer/cheetah-v0")
    return PEER_STEPS[pixels] / (time.perf_counter() - started)


def peer_generation(pixels: bool, variables: dict[str, str]) -> float:
    """In a process of its own: ours switches Mesa's threads off, and the peer must keep them."""
    with tempfile.TemporaryDirectory() as folder:
        variables = variables | {"MINARI_DATASETS_PATH": folder, "MUJOCO_GL": activate_backend()}
        return in_fresh_process(collector_rate, pixels, variables=variables, cwd=folder)


def physics_rate() -> float:
    """Raw mj_step on one core, along an episode of the expert."""
    world = gym.make("AF/HalfCheetah-v0").unwrapped
    assert isinstance(world, MujocoWorld)
    expert, actions = world.demonstrators()["expert"], []
    world.reset(seed=0)
    start, rng = world.get_state(), np.random.default_rng(0)
    for _ in range(1000):
        actions.append(expert.act(start, rng))
        world.step(actions[-1])

    def work() -> None:
        world.set_state(start)
        for action in actions:
            world.data.ctrl[:] = action
            mujoco.mj_step(world.model, world.data, 5)

    return rate(work, len(actions))


def batch_rates(dataset_id: str) -> tuple[float, float]:
    data, dataset, rng = (
        af_datasets.load_arrays(dataset_id, frame_stack=1),
        af_datasets.load(dataset_id),
        np.random.default_rng(0),
    )

    def sliced() -> list[Array]:
        # Eight episodes and 32 steps of each: far kinder to Minari than 256 independent draws.
        picks = [(episode, rng.integers(len(episode), size=32)) for episode in dataset.sample_episodes(8)]
        return [
            np.concatenate([episode.observations[steps + shift] for episode, steps in picks])
            for shift in (0, 1)
        ]

    return rate(lambda: data.sample(256, rng)), rate(sliced)


def start_up_seconds() -> list[float]:
    commands = (["-c", "import af_envs"], ["-m", "af_bench", "--help"], ["-c", "import gymnasium"])

    def seconds(command: list[str]) -> float:
        return seconds_of(subprocess.run, [sys.executable, *command], check=True, capture_output=True)

    return [
        statistics.median(times)
        for times in zip(*([seconds(c) for c in commands] for _ in range(15)), strict=True)
    ]


def row(work: str, peer: str, ours: float, theirs: float, unit: str) -> list[str]:
    figures = (f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}" for value in (ours, theirs))
    return [work, peer, *figures, f"{ours / theirs:,.0f}×" if ours > 20 * theirs else f"{ours / theirs:.2f}×"]


def measure() -> None:
    variables = dict(os.environ)  # before our renderer changes them
    peer_copies = gym.vector.SyncVectorEnv([four_rooms] * COPIES)
    from_state = our_generation(CHEETAH)
    importing, helping, gymnasium = start_up_seconds()
    rows = [
        row(
            "GridSlip, `gym.make`",
            "Minigrid FourRooms, fully observed",
            single_rate(gym.make("AF/GridSlip-v0")),
            single_rate(four_rooms()),
            "steps/s",
        ),
        row(
            "GridSlip, `gym.make_vec`, 1,024 copies",
            "the same under `SyncVectorEnv`",
            vector_rate(gym.make_vec("AF/GridSlip-v0", COPIES)),
            vector_rate(peer_copies),
            "steps/s",
        ),
        row(
            "HalfCheetah dataset, 2 workers",
            "Minari's `DataCollector`",
            from_state,
            peer_generation(False, variables),
            "steps/s",
        ),
        row("the same", "raw `mj_step` on 2 cores", from_state, 2 * physics_rate(), "steps/s"),
        row(
            "the same from pixels",
            "`DataCollector` and Gymnasium's renderer",
            our_generation(CHEETAH_PIXELS),
            peer_generation(True, variables),
            "steps/s",
        ),
        row(
            "batches of 256 transitions",
            "`sample_episodes`, then slicing",
            *batch_rates(CHEETAH),
            "batches/s",
        ),
        row("the same from pixels", "the same", *batch_rates(CHEETAH_PIXELS), "batches/s"),
        row("`import af_envs`", "`import gymnasium`", 1000 * importing, 1000 * gymnasium, "ms"),
        row("`afbench --help`", "`import gymnasium`", 1000 * helping, 1000 * gymnasium, "ms"),
    ]
    publish_table(PAGE, "speed", ["work", "peer", "ours", "the peer's", "ratio"], rows)


def main() -> None:
    with empty_dataset_root(), warnings.catch_warnings(action="ignore"):
        measure()


if __name__ == "__main__":
    main()
