"""Curves, resuming, the encoder cache, devices and divergence."""

import csv
import signal
from pathlib import Path

import numpy as np
import pytest
import torch

from af_agents import AgentError
from af_agents.training.networks import regress
from af_bench import BenchError, evaluate
from helpers import python

MAZE, PIXELS = "af/point-maze/diverse-1000steps-v0", "af/grid-stitch-pixels/diverse-600steps-v0"
QUICK = {"critic_steps": 300, "policy_steps": 100}


def curves(folder):
    return list(csv.DictReader(Path(folder, "curves.csv").read_text().splitlines()))


def test_a_killed_run_resumes_and_ends_where_an_unbroken_one_does(root, capsys):
    code = f"""
        import os, signal
        from af_agents.training import loop
        from af_bench import evaluate
        loop._SECONDS_PER_SNAPSHOT, save = 0, loop.save_snapshot

        def save_and_die(path, tensors, optimiser, curve):
            save(path, tensors, optimiser, curve)
            if len(curve) == 3:
                os.kill(os.getpid(), signal.SIGKILL)

        loop.save_snapshot = save_and_die
        evaluate("iql", {MAZE!r}, seeds=[0], settings={QUICK})
    """
    assert python(code, check=False).returncode == -signal.SIGKILL
    results = []
    for folder in ("resumed", "unbroken"):
        results.append(evaluate("iql", MAZE, seeds=[0], settings=QUICK, out=folder, pictures=False))
        assert ("resuming at step 150 of 300" in capsys.readouterr().err) == (folder == "resumed")
    assert curves("resumed") == curves("unbroken")
    assert [point["stage"] for point in curves("resumed")] == ["critic"] * 6 + ["policy"] * 2
    assert results[0]["violation_proxy"] == results[1]["violation_proxy"]
    assert not list(root.rglob("*.safetensors"))


def test_agents_share_an_encoder_and_learn_the_same_for_it(root, capsys):
    def run(agent, seed=0):
        result = evaluate(agent, PIXELS, seeds=[seed], settings={"encoder_steps": 5})
        return "Training the encoder" in capsys.readouterr().err, result["seeds"][0]["diagnostics"]

    (trained, first), (retrained, again) = run("afscq"), run("afscq")
    assert (trained, retrained, first) == (True, False, again)
    assert (run("nocert")[0], run("nocert", seed=1)[0]) == (False, True)


def test_a_nan_stops_training_and_names_the_stage():
    with pytest.raises(AgentError, match="Training the reward model diverged"):
        regress("reward model", np.ones((4, 1)), np.full((4, 1), np.nan), steps=1000)


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(BenchError, match="auto, cpu, cuda"):
        evaluate("bc", MAZE, device="tpu")
    with pytest.raises(AgentError, match="--device cpu"):
        evaluate("bc", MAZE, device=f"cuda:{torch.cuda.device_count()}")
