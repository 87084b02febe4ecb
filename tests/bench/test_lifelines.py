"""Workers live as long as the process that started them, whoever their parent is."""

import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

from af_bench.sweeps.plan import read_jobs
from af_bench.sweeps.worker import run_isolated

STUCK = """
import filelock, pathlib, time

def stick(*arguments):
    with filelock.FileLock("alive"):
        pathlib.Path("started").touch()
        time.sleep(120)

class Agent:
    fit = act = stick
"""
SWEEP = """
import sys
from af_bench.cli import main
sys.executable, sys.argv[1:] = "./launcher", ["sweep", "sweep.toml"]
main()
"""
GENERATE = """
import af_datasets, af_datasets.generating.workers, stuck
af_datasets.generating.workers._whole_episode = stuck.stick
af_datasets.generate("af/grid-slip/single-v0", steps=10, workers=2)
"""


@pytest.fixture(autouse=True)
def launcher():
    """As in a Windows venv, it starts the real interpreter as its child and waits for it."""
    path = Path("launcher").absolute()
    path.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    path.chmod(0o755)
    return path


def configure(agent):
    path = Path("sweep.toml")
    path.write_text(f'agents = ["{agent}"]\ndatasets = ["af/grid-slip/diverse-1000steps-v0"]\nseeds = [0]')
    return path


def test_a_sweeps_worker_finishes_behind_a_launcher(launcher, monkeypatch):
    (job,) = read_jobs(configure("random"))
    monkeypatch.setattr(sys, "executable", str(launcher))
    outcome = run_isolated(job.model_dump())
    assert outcome.result, outcome.log


@pytest.mark.parametrize("program", [SWEEP, GENERATE], ids=["sweep", "generate"])
def test_a_busy_worker_ends_when_its_starter_is_killed(program, root):
    configure("stuck:Agent")
    Path("stuck.py").write_text(STUCK)
    with subprocess.Popen([sys.executable, "-c", program]) as starter:
        while not Path("started").exists():
            assert starter.poll() is None
            time.sleep(0.1)
        starter.kill()
    with FileLock("alive", timeout=60):  # the worker holds it for as long as it lives
        pass
