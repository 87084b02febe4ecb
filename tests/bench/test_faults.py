"""Whatever goes wrong in a run, no finished result is lost and no failure passes for a success."""

import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from af_bench import BenchError, BenchWarning, evaluate
from af_bench.records.traces import Trace
from af_bench.submissions.checking import check
from helpers import afbench, python, timeless

pytestmark = pytest.mark.usefixtures("one_process")
GRID = "af/grid-stitch/diverse-1000steps-v0"


class Steady:
    def __init__(self, action=0, unlucky=(), anything=None):
        self.action, self.unlucky = action, unlucky

    def fit(self, data, grounding, seed):
        assert seed not in self.unlucky, "an unlucky seed"
        self.data = data

    def act(self, observation):
        return self.action


def run(seeds=(0, 1), labels=None, jobs=1, **settings):
    return evaluate(
        Steady, GRID, seeds=seeds, labels=labels, jobs=jobs, settings=settings, out="here", pictures=False
    )


def stored(folder="here"):
    """The result in this folder, which must agree with its traces."""
    (finding,) = check([Path(folder)], None, 0, rerun=False, record=False)
    assert finding.verdict.status == "replayed", finding.verdict.notes
    return json.loads(Path(folder, "result.json").read_text())


def test_a_failing_seed_keeps_the_others():
    with pytest.raises(AssertionError, match="unlucky"):
        run([0, 1, 2], unlucky=[1])
    assert ([seed["seed"] for seed in stored()["seeds"]], stored()["seeds_missing"]) == ([0, 2], [1])


@pytest.mark.parametrize("change", [{"action": 1}, {"labels": 3}, {"seeds": [0]}])
def test_another_run_sets_the_earlier_result_aside_and_says_where(change, capfd):
    first = run()
    Path("here/notes.txt").write_text("mine")
    second = run(**change)
    assert "It is now in here/earlier/1" in capfd.readouterr().err
    assert (stored("here/earlier/1"), stored(), Path("here/notes.txt").read_text()) == (first, second, "mine")
    run(**change)
    assert list(Path("here/earlier").iterdir()) == [Path("here/earlier/1")]


def test_a_run_without_a_result_puts_the_earlier_one_back():
    first = run()
    with pytest.raises(AssertionError):
        run(unlucky=[0, 1])
    assert stored() == first


@pytest.mark.parametrize("seeds_that_fit", [0, 1])
def test_a_full_disk_leaves_each_result_with_its_own_traces(seeds_that_fit, monkeypatch):
    first, write = run(), Trace.write

    def filling(trace, path):
        if int(path.stem) >= seeds_that_fit:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(trace, path)

    monkeypatch.setattr(Trace, "write", filling)
    with pytest.raises(BenchError, match="No space left"):
        run(action=1)
    assert stored("here/earlier/1" if seeds_that_fit else "here") == first
    assert len(stored()["seeds"]) == (seeds_that_fit or 2)


def test_a_file_size_limit_loses_nothing():
    first = evaluate("random", GRID, out="here", pictures=False)
    limited = f"""
        import resource, af_bench
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        af_bench.evaluate("random", "{GRID}", labels=0, out="here", pictures=False)
    """
    assert "File too large. What it held is kept." in python(limited, check=False).stderr
    assert stored() == first


def fails(*_):
    raise RuntimeError("a bug")


GRAPH = {
    "successors": lambda self, _: [1, 2],
    "action_toward": lambda *_: 0,
    "chosen_successor": lambda _: 1,
}


@pytest.mark.parametrize(
    ("methods", "lost"),
    [
        ({"report": lambda _: {"phase": "late", "loss": np.float32(2)}}, None),
        ({"report": lambda _: "all is well"}, None),
        ({"save": fails}, None),
        ({"encode": lambda _, observations: observations * np.nan}, "violation_proxy_latent"),
        ({"encode": fails}, "violation_proxy_latent"),
        ({"latent_actions": lambda _: np.zeros((3, 2))}, "latent_action_fit"),
        ({"latent_actions": lambda self: np.full(len(self.data), np.nan)}, "latent_action_fit"),
        (GRAPH | {"successors": lambda *_: [-1]}, "reachability_precision"),
        (GRAPH | {"chosen_successor": lambda _: "left"}, "chosen_edge_precision"),
        ({"fell_back": lambda _: exit()}, "fallback_share"),
    ],
)
def test_a_faulty_optional_method_costs_its_metric_and_a_warning(methods, lost):
    with pytest.warns(BenchWarning):
        evaluate(type("Faulty", (Steady,), methods), GRID, seeds=[0], out="here", pictures=False)
    result = stored()
    assert (result["return"], result.get(lost)) == (pytest.approx(-0.6), None)
    assert result["seeds"][0]["diagnostics"] in ({}, {"loss": 2})


def test_numpy_numbers_in_settings_stay_numbers():
    result = run([0], action=np.int64(1), anything={"rates": np.array([0.5, 1]), "on": np.True_})
    assert (
        result["settings"]
        == stored()["settings"]
        == {
            "action": 1,
            "anything": {"rates": [0.5, 1.0], "on": True},
        }
    )
    settings = evaluate("nn", GRID, seeds=np.arange(1), settings={"k": np.int64(9)})["settings"]
    assert (settings["k"], type(settings["k"])) == (9, int)


UNRULY = """
import atexit, ctypes, os, sys

class Plain:
    def fit(self, data, grounding, seed): ...
    def act(self, observation):
        return 0

class Leaving(Plain):
    def fit(self, data, grounding, seed):
        sys.exit(0)

class Vanishing(Plain):
    def fit(self, data, grounding, seed):
        if seed == 1:
            os._exit(0)

class Noisy(Plain):
    def fit(self, data, grounding, seed):
        os.makedirs("elsewhere", exist_ok=True)
        os.chdir("elsewhere")
        ctypes.CDLL(None).printf(b"from C")
        sys.__stdout__.write("past the redirection")
        atexit.register(print, "at exit")
"""


@pytest.fixture
def unruly(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # which would flush C's buffer early
    Path("unruly.py").write_text(UNRULY)


@pytest.mark.parametrize("jobs", [1, 2])
def test_noise_and_a_change_of_folder_spoil_neither_json_nor_the_files(unruly, jobs):
    done = afbench("run", "unruly:Noisy", GRID, "--json", "--out", "here", "--jobs", jobs, "--no-pictures")
    assert json.loads(done.stdout) == stored()
    assert "past the redirection" in done.stderr
    assert not any(Path("elsewhere").iterdir())


def test_an_exit_is_no_success(unruly):
    done = afbench("run", "unruly:Leaving", GRID, "--json")
    assert (done.returncode, done.stdout, "called sys.exit(0)" in done.stderr) == (1, "", True)
    done = afbench("run", "unruly:Vanishing", GRID, "--jobs", 2, "--out", "here")
    assert (done.returncode, stored()["seeds_missing"]) == (1, [1])


def test_seeds_side_by_side_give_the_same_result_and_files():
    results = [
        evaluate("bc", GRID, settings={"policy_steps": 200}, jobs=jobs, out=f"{jobs}", pictures=False)
        for jobs in (1, 2)
    ]
    assert timeless(results[0]) == timeless(results[1])
    assert Path("1/curves.csv").read_bytes() == Path("2/curves.csv").read_bytes()
    np.testing.assert_equal(*(load_file(f"{jobs}/checkpoints/agent-seed-2.safetensors") for jobs in (1, 2)))
    assert stored("2") == results[1]
