"""Installs every dependency at the lower bound that pyproject.toml states, and runs small jobs there.

It needs the package index, and 7 GB of disk on Linux, where torch comes with CUDA.
"""

import re
import shutil
import subprocess
import sys
import textwrap
import tomllib
import venv
from pathlib import Path

import pytest

from helpers import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
EXTRAS = ("agents", "demonstrators", "logs", "ray")
OLDEST_PYTHON = PROJECT["requires-python"].removeprefix(">=")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("lowest"),  # or each worker would install its own copy
    pytest.mark.skipif(
        not sys.version.startswith(f"{OLDEST_PYTHON}."),
        reason=f"the lowest versions have wheels for Python {OLDEST_PYTHON}, and not for every later one",
    ),
    pytest.mark.usefixtures("root"),
]


def lowest_pins():
    """Exact pins, since a resolver would pass over a bound that cannot be installed."""
    extras = (requirement for extra in EXTRAS for requirement in PROJECT["optional-dependencies"][extra])
    requirements = [*PROJECT["dependencies"], *extras]
    assert [requirement for requirement in requirements if ">=" not in requirement] == []
    return [re.sub(r">=([^,;]+)[^;]*", r"==\1", requirement) for requirement in requirements]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """The folder of a new environment's commands."""
    folder = tmp_path_factory.mktemp("lowest")
    try:
        venv.create(folder, with_pip=True)
        commands = folder / ("Scripts" if sys.platform == "win32" else "bin")
        project = f"{REPOSITORY}[{','.join(EXTRAS)}]"
        run(commands / "python", "-m", "pip", "install", "--no-compile", project, *lowest_pins())
        yield commands
    finally:
        shutil.rmtree(folder)  # pytest would keep those of the last three runs


@pytest.fixture
def python(scripts):
    return lambda code: run(scripts / "python", "-c", textwrap.dedent(code))


@pytest.fixture
def afbench(scripts):
    return lambda arguments: run(scripts / "afbench", *arguments.split())


def test_every_module_imports(python):
    python("""
        import importlib, pkgutil, ray

        for name in ("af_envs", "af_datasets", "af_agents", "af_bench"):
            for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
                if not module.name.endswith("__main__"):
                    importlib.import_module(module.name)
    """)


def test_every_environment_steps_alone_and_in_a_batch(python):
    python("""
        import gymnasium as gym
        import af_envs

        for env_id in af_envs.env_ids():
            for env in (gym.make(env_id), af_envs.make_vec(env_id, 2)):
                env.reset(seed=0)
                assert env.step(env.action_space.sample())[0] in env.observation_space, env_id
                env.close()
    """)


def test_every_kind_of_picture_and_a_video_serve_as_a_background(python):
    python("""
        from pathlib import Path
        import gymnasium as gym, imageio.v3 as imageio, numpy as np
        from PIL import Image
        from af_envs.backgrounds.decoding import PICTURES

        frames = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
        for suffix in (*PICTURES, ".mp4"):
            path = Path(suffix[1:], f"a{suffix}")
            path.parent.mkdir()
            imageio.imwrite(path, frames) if suffix == ".mp4" else Image.fromarray(frames[0]).save(path)
            gym.make("AF/GridStitchPixels-v0", background=path.parent).reset(seed=0)
    """)


def test_datasets_are_generated_loaded_and_exported(afbench, python):
    for dataset in ("af/grid-stitch/diverse-v0", "af/grounding-pixels/easy-300steps-v0"):
        for command in ("generate", "verify", "show"):
            afbench(f"data {command} {dataset}")
    afbench("data export af/grid-stitch/diverse-v0 --out mirror")
    python("""
        import af_datasets, minari
        from af_datasets.storage.store import LocalStore

        assert LocalStore("af/grid-stitch/diverse-v0").checked_manifest().origin == "pinned"
        assert len(af_datasets.load_arrays("af/grounding-pixels/easy-300steps-v0")) == 300
        assert minari.load_dataset("af/grid-stitch/diverse-v0").total_steps == 10_000
    """)


WRITERS = {
    "csv": "import pyarrow.csv; pyarrow.csv.write_csv(pyarrow.table(log), name)",
    "csv.gz": "import pyarrow.csv; pyarrow.csv.write_csv(pyarrow.table(log), gzip.open(name, 'wb'))",
    "parquet": "import pyarrow.parquet; pyarrow.parquet.write_table(pyarrow.table(log), name)",
    "hdf5": "import h5py; h5py.File(name, 'w').update(log)",
    "zarr": "import zarr; zarr.save_group(name, **log)",
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_log_is_imported(suffix, afbench, python):
    python(f"""
        import gzip, numpy as np

        name, rows = "log.{suffix}", np.arange(8)
        log = dict(observation=rows / 2, next_observation=(rows + 1) / 2, reward=rows, episode=rows // 4)
        {WRITERS[suffix]}
    """)
    afbench(f"data import log.{suffix} --id lab/log-v0")
    python("""
        import minari

        assert [episode.rewards.sum() for episode in minari.load_dataset("lab/log-v0")] == [6, 22]
    """)


def test_a_demonstrator_is_trained_and_a_dataset_recorded(python):
    python("""
        from dataclasses import replace
        from pathlib import Path
        from stable_baselines3 import PPO
        import af_datasets
        from af_bench.demonstrators.recipes import RECIPES
        from af_bench.demonstrators.training import train

        train("AF/Reacher-v0", replace(RECIPES["reacher"][0], steps=1000, snapshots=()), Path("weights"))
        af_datasets.record("lab/pole-v0", "CartPole-v1", [PPO("MlpPolicy", "CartPole-v1", seed=0)], steps=200)
    """)


def test_every_agent_is_fitted_saved_and_loaded(python):
    python("""
        from af_agents import agent_names, load_agent, make_agent
        from af_bench.evaluation.testbed import open_testbed
        from af_bench.running.grounding import grounding_for

        for world in ("grid-slip", "point-maze", "grid-slip-pixels"):
            testbed = open_testbed(f"af/{world}/diverse-2500steps-v0")
            for name in agent_names():
                known = make_agent(name).settings.model_dump()
                agent = make_agent(name, **{key: 8 for key in known if key.endswith("_steps")})
                uses_actions = getattr(agent, "uses_actions", False)
                agent.fit(testbed.data, grounding_for(testbed, None, 0, 0, uses_actions), 0)
                agent.save("agent.safetensors")
                action = load_agent("agent.safetensors").act(testbed.data.observations[0])
                assert action in testbed.env.action_space, (world, name)
    """)


def test_agents_are_run_swept_and_compared(afbench):
    dataset = "af/grid-slip/diverse-2500steps-v0"
    afbench(f"run afscq {dataset} --seeds 0")
    Path("sweep.toml").write_text(f'agents = ["random", "nocert"]\ndatasets = ["{dataset}"]\nseeds = [0, 1]')
    afbench("sweep sweep.toml --jobs 1 --out swept")
    afbench("compare swept --out compared")
    afbench(f"diagnose {dataset}")
