import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

import af_datasets
from af_bench import BenchError, evaluate
from af_bench.sweeps.plan import read_jobs
from helpers import afbench, slow_except, timeless

DATASET = "af/grid-slip/diverse-1000steps-v0"
AGENTS = """
import filelock, os, pathlib, signal, time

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

class Endless(Plain):
    def fit(self, data, grounding, seed):
        with filelock.FileLock(f"alive-{seed}"):
            pathlib.Path(f"started-{seed}").touch()
            time.sleep(600)

class Looking(Plain):
    def report(self):
        return {"gpus": len(os.environ.get("CUDA_VISIBLE_DEVICES", ""))}

class Broken(Plain):
    def fit(self, data, grounding, seed):
        assert seed != 1 or pathlib.Path("lucky").exists(), "seed 1 is unlucky"
"""


def configure(agents, rest=""):
    Path("own.py").write_text(AGENTS)
    Path("sweep.toml").write_text(f'agents = {agents}\ndatasets = ["{DATASET}"]\nseeds = [0, 1]\n{rest}')


def results(folder):
    return {
        (result := json.loads(path.read_text()))["agent"]: timeless(result)
        for path in Path(folder).rglob("result.json")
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

    Path("lucky").touch()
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


def test_lists_of_labels_and_settings_are_swept(monkeypatch):
    monkeypatch.syspath_prepend(".")
    configure(
        ["nn", "own:Plain"],
        'labels = [8, 16]\n[settings.nn]\nk = [4, 9]\n[settings."own:Plain"]\naction = [1]',
    )
    found = {(job.agent, job.labels, str(job.settings)) for job in read_jobs(Path("sweep.toml"))}
    assert found == {
        (agent, labels, str(settings))
        for agent, settings in [("nn", {"k": 4}), ("nn", {"k": 9}), ("own:Plain", {"action": [1]})]
        for labels in (8, 16)
    }
    configure(["own:Plain"], '[[settings."own:Plain"]]\naction = 1\n[[settings."own:Plain"]]\naction = 2')
    table = afbench("sweep", "sweep.toml").stdout
    assert ("own:Plain action=1" in table, "own:Plain action=2" in table) == (True, True)
    assert afbench("verify", "results").stdout.count(": replayed") == 2


def test_a_dataset_that_was_made_anew_is_run_again(root):
    Path("sweep.toml").write_text('agents = ["random"]\ndatasets = ["lab/pole-v0"]\nseeds = [0]')
    hashes = set()
    for action in (0, 1):
        af_datasets.record("lab/pole-v0", "CartPole-v1", [lambda _, a=action: a], steps=20, force=True)
        assert "0 of 1 runs" in afbench("sweep", "sweep.toml").stderr
        hashes.add(results("results")["random"]["dataset_sha256"])
    assert len(hashes) == 2


@pytest.mark.parametrize("ending", slow_except([signal.SIGTERM, signal.SIGKILL], signal.SIGKILL))
@pytest.mark.parametrize("command", ["sweep sweep.toml", f"run own:Endless {DATASET} --seeds 0,1"])
def test_workers_end_with_their_command(command, ending):
    configure(["own:Endless"])
    with subprocess.Popen([sys.executable, "-m", "af_bench", *command.split(), "--jobs", "2"]) as process:
        while len(list(Path().glob("started-*"))) < 2 and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(ending)
    assert process.returncode in (-ending, 128 + ending)
    for seed in range(2):
        with FileLock(f"alive-{seed}", timeout=60):  # a worker holds it for as long as it lives
            pass


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agents = [", "as TOML"),
        ('agents = ["random"]\ndataset = ["af/*"]', "The keys are agents, datasets"),
        ('agents = ["random"]\ndatasets = ["af/moon*"]', "No dataset matches"),
        ('agents = ["nn"]\ndatasets = ["af/*"]\n[settings.nn]\nk = []', "from 1 to"),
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
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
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
            # To Ray a GPU is only a count, and this one need not exist.
            resources = {"num_cpus": 1, "num_gpus": int(name == "second"), "object_store_memory": 100_000_000}
            with monkeypatch.context() as node:
                node.setenv("MINARI_DATASETS_PATH", str(tmp_path / name))
                nodes.add_node(include_dashboard=False, **resources)
        assert nodes.address.startswith("127.0.0.1:")
        yield nodes.address
    finally:
        nodes.shutdown()


@pytest.mark.slow
def test_a_two_node_ray_cluster_gives_the_local_results(cluster, tmp_path):
    configure(["afscq", "random"], 'device = "cpu"\n[settings.afscq]\ncertificate = "none"')
    for options in (["--ray", cluster, "--out", "remote"], ["--out", "local"]):
        done = afbench("sweep", "sweep.toml", *options)
        assert done.returncode == 0, done.stderr
    assert results("remote") == results("local")
    assert results("remote")["afscq"] == timeless(
        evaluate("afscq", DATASET, seeds=[0, 1], settings={"certificate": "none"})
    )
    assert all((tmp_path / node / DATASET).exists() for node in ("first", "second"))

    for device, gpus in [("auto", 1), ("cuda:3", 1), ("cpu", 0)]:
        configure(["own:Looking"], f'device = "{device}"')
        afbench("sweep", "sweep.toml", "--ray", cluster, "--out", device)
        assert [seed["diagnostics"] for seed in results(device)["own:Looking"]["seeds"]] == [
            {"gpus": gpus}
        ] * 2
