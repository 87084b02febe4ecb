"""Stepping, generating, sampling and starting up, each beside a peer. For docs/performance.md."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import gymnasium as gym
import minari
import mujoco
import numpy as np
from minigrid.wrappers import FullyObsWrapper, ImgObsWrapper

import af_datasets
from af_bench.reports.tables import Sheet
from af_envs.rendering.gl import activate_backend
from af_envs.robots.policy import WEIGHTS, NoisyPolicy, Policy
from benchmarks.manual import publish

COPIES = 1024
CHEETAH, CHEETAH_PIXELS = "af/half-cheetah/expert-v0", "af/half-cheetah-pixels/expert-v0"
# Fewer steps than ours, since the peers are slow. Their start-up is left out; ours is not.
PEER_STEPS = {False: 20_000, True: 300}


def rate(work, units=1, seconds=1.5):
    """Units a second, in the best of three rounds."""

    def one_round():
        calls, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < seconds or not calls:
            work()
            calls += 1
        return calls * units / elapsed

    return max(one_round() for _ in range(3))


def four_rooms():
    return ImgObsWrapper(FullyObsWrapper(gym.make("MiniGrid-FourRooms-v0")))


def single_rate(env):
    actions = np.random.default_rng(0).integers(env.action_space.n, size=1000).tolist()
    env.reset(seed=0)

    def work():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return rate(work, len(actions))


def vector_rate(envs):
    batches = np.random.default_rng(0).integers(envs.single_action_space.n, size=(10, COPIES))
    envs.reset(seed=0)
    return rate(lambda: [envs.step(actions) for actions in batches], 10 * COPIES)


def our_generation(dataset_id):
    started = time.perf_counter()
    af_datasets.generate(dataset_id, workers=2, force=True)
    return af_datasets.load(dataset_id).total_steps / (time.perf_counter() - started)


def collector_rate(pixels):
    """The same noisy expert on Gymnasium's environment, written by Minari's DataCollector."""
    plain = gym.make("HalfCheetah-v5", render_mode="rgb_array" if pixels else None, width=64, height=64)
    env = minari.DataCollector(
        gym.wrappers.AddRenderObservation(plain) if pixels else plain, jpeg_encoding=False
    )
    expert = Policy.read(WEIGHTS / "half-cheetah" / "expert.npz")
    demonstrator, rng = (
        NoisyPolicy(expert, plain.unwrapped._get_obs, list, np.ones(6), noise=0.1),
        np.random.default_rng(0),
    )
    env.reset(seed=0)
    started = time.perf_counter()
    for _ in range(PEER_STEPS[pixels]):
        if any(env.step(demonstrator.act(None, rng))[2:4]):
            env.reset()
    env.create_dataset("peer/cheetah-v0")
    return PEER_STEPS[pixels] / (time.perf_counter() - started)


def peer_generation(pixels):
    """In a process of its own: ours switches Mesa's threads off, and the peer must keep them."""
    code = f"import benchmarks.speed.against_peers as m; print(m.collector_rate({pixels}))"
    with tempfile.TemporaryDirectory() as folder:
        variables = PEER_VARIABLES | {"MINARI_DATASETS_PATH": folder, "MUJOCO_GL": activate_backend()}
        return float(
            subprocess.check_output([sys.executable, "-W", "ignore", "-c", code], env=variables, cwd=folder)
        )


def physics_rate():
    """Raw mj_step on one core, along an episode of the expert."""
    world = gym.make("AF/HalfCheetah-v0").unwrapped
    expert, actions = world.demonstrators()["expert"], []
    world.reset(seed=0)
    start, rng = world.get_state(), np.random.default_rng(0)
    for _ in range(1000):
        actions.append(expert.act(start, rng))
        world.step(actions[-1])

    def work():
        world.set_state(start)
        for action in actions:
            world.data.ctrl[:] = action
            mujoco.mj_step(world.model, world.data, 5)

    return rate(work, len(actions))


def batch_rates(dataset_id):
    data, dataset, rng = (
        af_datasets.load_arrays(dataset_id, frame_stack=1),
        af_datasets.load(dataset_id),
        np.random.default_rng(0),
    )

    def sliced():
        # Eight episodes and 32 steps of each: far kinder to Minari than 256 independent draws.
        picks = [(episode, rng.integers(len(episode), size=32)) for episode in dataset.sample_episodes(8)]
        return [
            np.concatenate([episode.observations[steps + shift] for episode, steps in picks])
            for shift in (0, 1)
        ]

    return rate(lambda: data.sample(256, rng)), rate(sliced)


def start_up_seconds():
    commands = (["-c", "import af_envs"], ["-m", "af_bench", "--help"], ["-c", "import gymnasium"])

    def seconds(command):
        started = time.perf_counter()
        subprocess.run([sys.executable, *command], check=True, capture_output=True)
        return time.perf_counter() - started

    return [
        statistics.median(times)
        for times in zip(*([seconds(c) for c in commands] for _ in range(15)), strict=True)
    ]


def row(work, peer, ours, theirs, unit):
    figures = (f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}" for value in (ours, theirs))
    return [work, peer, *figures, f"{ours / theirs:,.0f}×" if ours > 20 * theirs else f"{ours / theirs:.2f}×"]


def measure():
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
            peer_generation(False),
            "steps/s",
        ),
        row("the same", "raw `mj_step` on 2 cores", from_state, 2 * physics_rate(), "steps/s"),
        row(
            "the same from pixels",
            "`DataCollector` and Gymnasium's renderer",
            our_generation(CHEETAH_PIXELS),
            peer_generation(True),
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
    publish(
        "docs/performance.md",
        "speed",
        Sheet("", ["work", "peer", "ours", "the peer's", "ratio"], rows).markdown(),
    )


PEER_VARIABLES = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, warnings.catch_warnings(action="ignore"):
        os.environ["MINARI_DATASETS_PATH"] = root
        measure()
