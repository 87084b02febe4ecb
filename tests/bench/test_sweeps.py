import json
from pathlib import Path

import pytest

from af_bench import BenchError, evaluate
from af_bench.sweeps.plan import read_jobs
from helpers import afbench

DATASET = "af/grid-slip/diverse-1000steps-v0"
AGENTS = """
import os, pathlib, signal

class Plain:
    def __init__(self, action=0):
        self.action = action
    def fit(self, data, grounding, seed):
        assert os.environ["OMP_NUM_THREADS"] == "1"
    def act(self, observation):
        return self.action

class KilledOnce(Plain):
    def fit(self, data, grounding, seed):
        if not (mark := pathlib.Path(f"killed-{seed}")).exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)

class Broken(Plain):
    def fit(self, data, grounding, seed):
        assert seed != 1, "seed 1 is unlucky"
"""


def configure(agents, rest=""):
    Path("own.py").write_text(AGENTS)
    Path("sweep.toml").write_text(f'agents = {agents}\ndatasets = ["{DATASET}"]\nseeds = [0, 1]\n{rest}')


def results(folder):
    return {
        (result := json.loads(path.read_text()))["agent"]: timeless(result)
        for path in Path(folder).rglob("result.json")
    }


def timeless(result):
    return result | {
        "seeds": [seed | {"fit_seconds": 0, "evaluation_seconds": 0} for seed in result["seeds"]]
    }


def test_a_killed_worker_and_a_failing_run_cost_nothing_else(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    configure(["own:KilledOnce", "own:Broken", "own:Plain"])
    done = afbench("sweep", "sweep.toml")
    assert done.returncode == 1
    assert (
        "own:Broken on af/grid-slip/diverse-1000steps-v0, seed 1: AssertionError: seed 1 is unlucky"
        in done.stderr
    )
    assert set(results("results")) == {"own:KilledOnce", "own:Plain"}

    Path("own.py").write_text(AGENTS.replace("seed != 1", "True"))
    done = afbench("sweep", "sweep.toml")
    assert (done.returncode, len(results("results"))) == (0, 3)
    assert "5 of 6 runs are already finished" in done.stderr


def test_shards_add_up_and_a_changed_setting_is_run_again():
    configure(["own:Plain"])
    afbench("sweep", "sweep.toml", "--shard", "0/2")
    assert results("results") == {}
    afbench("sweep", "sweep.toml", "--shard", "1/2")
    assert len(results("results")["own:Plain"]["seeds"]) == 2
    assert afbench("verify", "results").stdout.endswith("own-Plain: replayed\n")
    configure(["own:Plain"], '[settings."own:Plain"]\naction = 1')
    assert "0 of 2 runs" in afbench("sweep", "sweep.toml").stderr
    assert results("results")["own:Plain"]["settings"] == {"action": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agents = [", "as TOML"),
        ('agents = ["random"]\ndataset = ["af/*"]', "The keys are agents, datasets"),
        ('agents = ["random"]\ndatasets = ["af/moon*"]', "No dataset matches"),
        ('agents = ["random"]\ndatasets = ["af/*"]\nseeds = [-1]', "seeds.0"),
        ('agents = ["random"]\ndatasets = ["af/*"]\n[settings.nn]\nk = 1', "not among its agents"),
    ],
)
def test_a_bad_config_is_explained(text, message):
    Path("sweep.toml").write_text(text)
    with pytest.raises(BenchError, match=message):
        read_jobs(Path("sweep.toml"))


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Two Ray nodes on loopback, each with a dataset root of its own."""
    home = tmp_path / "home"
    home.mkdir()
    # Without this file Ray asks the clouds' metadata addresses where it runs, even with statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    quiet = {
        "HOME": home,
        "RAY_USAGE_STATS_ENABLED": 0,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
        "RAY_AUTH_MODE": "disabled",
    }
    for name, value in quiet.items():
        monkeypatch.setenv(name, str(value))
    # Ray reads these variables when it is imported. The third keeps it on loopback.
    nodes = pytest.importorskip("ray.cluster_utils").Cluster()
    try:
        for name in ("first", "second"):
            with monkeypatch.context() as node:
                node.setenv("MINARI_DATASETS_PATH", str(tmp_path / name))
                nodes.add_node(num_cpus=1, include_dashboard=False, object_store_memory=100_000_000)
        assert nodes.address.startswith("127.0.0.1:")
        yield nodes.address
    finally:
        nodes.shutdown()


def test_a_two_node_ray_cluster_gives_the_local_results(cluster, tmp_path):
    configure(["afscq", "random"], '[settings.afscq]\ncertificate = "length"')
    for options in (["--ray", cluster, "--out", "remote"], ["--out", "local"]):
        done = afbench("sweep", "sweep.toml", *options)
        assert done.returncode == 0, done.stderr
    assert results("remote") == results("local")
    assert results("remote")["afscq"] == timeless(
        evaluate("afscq", DATASET, seeds=[0, 1], settings={"certificate": "length"})
    )
    assert all((tmp_path / node / DATASET).exists() for node in ("first", "second"))
