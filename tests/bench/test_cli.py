import csv
import json
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import imageio.v3 as imageio
import numpy as np
import pytest

from af_bench.cli import main, run
from helpers import WITHOUT_EXTRA, afbench, python

GRID = "af/grid-stitch/diverse-v0"
OWN_AGENTS = """
import os

class Chatty:
    def __init__(self, action=1):
        self.action = action
    def fit(self, data, grounding, seed):
        print("fitting")
        os.write(1, b"as a C library would")
    def act(self, observation):
        return self.action

class Half:
    def fit(self, data, grounding, seed): ...
"""


@pytest.fixture
def command(monkeypatch, capfd):
    """Runs afbench in this process, and gives its exit status, output and errors."""
    Path("own_agents.py").write_text(OWN_AGENTS)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def call(line):
        monkeypatch.setattr(sys, "argv", ["afbench", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capfd.readouterr())

    return call


def test_run_prints_a_table_and_writes_the_result_and_its_pictures(command):
    status, table, _ = command(f"run nocert {GRID} --seeds 0,1 --set k=9 --out here")
    result = json.loads(Path("here/result.json").read_text())
    assert status == 0
    assert (result["format_version"], result["settings"]["k"]) == (3, 9)
    assert result["reachability_precision"] == pytest.approx(
        np.mean([s["reachability_precision"] for s in result["seeds"]])
    )
    assert f"{result['reachability_precision']:.2f}" in table
    assert len(imageio.imread("here/rollout.gif")) > 1
    false_edges = (imageio.imread("here/graph.png")[..., :3] == (0xE6, 0x55, 0x0D)).all(axis=-1)
    assert false_edges.sum() > 1000


def test_somebodys_own_agent_runs_and_json_is_all_that_is_printed():
    Path("own_agents.py").write_text(OWN_AGENTS)
    done = afbench("run", "own_agents:Chatty", GRID, "--json", "--set", "action=2", "--out", "here")
    result = json.loads(done.stdout)
    assert result == json.loads(Path("here/result.json").read_text())
    assert (result["return"], result["settings"]) == (pytest.approx(-0.6), {"action": 2})
    assert "fitting" in done.stderr


def test_several_budgets_give_a_table_and_a_plot(command):
    status, table, _ = command(f"run afscq {GRID} --seeds 0,1 --labels 1,64 --out here --no-pictures")
    rows = list(csv.DictReader(Path("here/label-curve.csv").read_text().splitlines()))
    assert (status, [row["labels"] for row in rows]) == (0, ["1", "64"])
    assert float(rows[0]["score"]) < float(rows[1]["score"]) == pytest.approx(100)
    assert [line.split()[0] for line in table.splitlines()[3:5]] == ["1", "64"]
    assert json.loads(Path("here/labels-1/result.json").read_text())["labels_used"] == 1
    assert imageio.imread("here/label-curve.png").std() > 5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"run afsqc {GRID}", "Did you mean afscq"),
        ("run afscq af/grid-stitch", "Did you mean af/grid-stitch/"),
        (f"run afscq {GRID} --seeds 1-3", "like 0,1,2"),
        (f"run afscq {GRID} --seeds 1,1", "different integers"),
        (f"run afscq {GRID} --labels -1", "0 or more"),
        (f"run afscq {GRID} --labels 4,4", "different numbers"),
        (f"run afscq {GRID} --set delta", "KEY=VALUE"),
        (f"run afscq {GRID} --set delta=high", "valid number"),
        (f"run afscq {GRID} --out own_agents.py/x", "Cannot write to"),
        (f"run own_agents:Chatty {GRID} --set action=9", "action 9 is outside the action space Discrete(4)"),
        (f"run own_agents:Chatty {GRID} --set speed=9", "speed"),
        (f"run own_agents:Half {GRID}", "act(observation)"),
        (f"run own_agents:Absent {GRID}", "no class 'Absent'"),
        (f"run absent:Agent {GRID}", "No module named 'absent'"),
        ("data verify af/hopper/diverse-7steps-v0", "afbench data get"),
        (f"data show {GRID} --out sheet.pdf", ".png"),
        ("diagnose nothing", "There is no dataset"),
        ("train-demonstrators ant", "Choose from: hopper"),
    ],
)
def test_a_mistake_gets_one_message_with_the_fix(command, line, message):
    status, _, errors = command(line)
    assert status == 1
    assert message in errors.rpartition("afbench: ")[2]


def test_the_demo_compares_four_agents(command, monkeypatch):
    monkeypatch.setattr(run, "DEMO_DATASETS", run.DEMO_DATASETS[:1])
    status, table, _ = command("demo --seeds 0")
    scores = {row.split()[0]: float(row.split()[2]) for row in table.splitlines()[3:7]}
    assert (status, list(scores)) == (0, ["afscq", "nocert", "nn", "scql"])
    assert scores["afscq"] == scores["scql"] == 100 > scores["nocert"]
    assert len(list(Path("results").rglob("result.json"))) == 4


def test_list_and_the_data_commands(command, root):
    assert "af/point-maze-thin-pixels/diverse-v0" in command("list")[1]
    dataset = "af/reacher/diverse-300steps-v0"
    assert command("data generate af/reacher/diverse-v0 --steps 300")[:2] == (0, f"{root / dataset}\n")
    assert command(f"data verify {dataset}")[0] == 0
    card = command(f"data show {dataset} --out sheet.png")[1]
    assert json.loads((root / dataset / "manifest.json").read_text())["content_sha256"] in card
    assert "left-elbow" in card
    assert "0.023 and 0.14" in card
    assert "16 / 64 / 256" in command("data show af/chance/core-3000steps-v0")[1]
    assert imageio.imread("sheet.png").std() > 20
    command(f"data show {dataset} --out video.gif")
    assert imageio.imread("video.gif").shape[1:3] == (128, 6 * 128)


def test_without_the_extra_only_the_baselines_ask_for_it():
    def bare(*arguments):
        return python(
            WITHOUT_EXTRA, f"sys.argv[1:] = {arguments}; from af_bench.cli import main; main()", check=False
        )

    assert bare("run", "random", GRID, "--seeds", "0").returncode == 0
    assert bare("diagnose", "af/theorem-choice/diverse-v0").returncode == 0
    refused = bare("demo")
    assert refused.returncode == 1
    assert refused.stderr.startswith("afbench: The demo needs the `agents` extra")


def diagnosis(command, dataset):
    status, document, _ = command(f"diagnose af/{dataset}-v0 --json --out here")
    assert status == 0
    assert imageio.imread("here/diagnosis.png").std() > 5
    return json.loads(document)


@pytest.mark.parametrize(
    ("twin", "rank", "verdict"), [("choice", 4, "identifiable"), ("chance", 3, "partly")]
)
def test_diagnose_tells_the_forks_apart(command, twin, rank, verdict):
    (fork,) = [
        site for site in diagnosis(command, f"fork-{twin}/diverse")["sites"] if site["place"] == [6, 2]
    ]
    assert (fork["rank"], fork["verdict"]) == (rank, verdict)


@pytest.mark.parametrize(
    ("dataset", "verdict"),
    [
        ("fork-choice/clones-3000steps", "no difference"),
        ("fork-choice/single-3000steps", "too few visits"),
        ("fork-choice/clones-120steps", "too few visits"),
        pytest.param("swirl/diverse", "identifiable", marks=pytest.mark.slow),
    ],
)
def test_diagnose_verdicts(command, dataset, verdict):
    found = diagnosis(command, dataset)
    assert found["shares"][verdict] >= 0.8
    assert "privileged" in found["cannot_detect"][0]


def write_pole_log(rewards=True):
    """A balancing controller's log, in which every fourth action is known."""
    env, lines = gym.make("CartPole-v1"), ["episode,obs_0,obs_1,obs_2,obs_3,action" + ",reward" * rewards]
    for episode in range(8):
        observation, _ = env.reset(seed=episode)
        for step in range(150):
            action = int(observation[2] + 0.3 * observation[3] > 0)
            cells = [episode, *observation, "" if step % 4 else action, *[1] * rewards]
            lines.append(",".join(map(str, cells)))
            observation = env.step(action)[0]
    Path("pole.csv").write_text("\n".join(lines))


def test_an_imported_log_is_evaluated_with_null_for_what_needs_a_simulator(command, root):
    write_pole_log()
    assert command("data import pole.csv --id lab/pole-v0 --env CartPole-v1")[:2] == (
        0,
        "lab/pole-v0: 1,192 steps in 8 episodes\n",
    )
    result = json.loads(command("run bco lab/pole-v0 --seeds 0 --json")[1])
    assert (result["return"] > 150, result["score"] > 100) == (True, True)  # the log stops at 149
    assert (result["labels_used"], result["dataset_origin"]) == (8 * 38, "own")
    result = json.loads(command("run afscq lab/pole-v0 --seeds 0 --json")[1])
    assert (0 <= result["violation_proxy"] <= 1, result["reachability_precision"]) == (True, None)


def test_without_an_environment_fitting_diagnosis_and_the_graph_still_work(command, root):
    write_pole_log()
    command("data import pole.csv --id lab/pole-v0")
    status, report, _ = command("run afscq lab/pole-v0 --seeds 0")
    assert (status, "fitted but not evaluated" in report, "degree_median" in report) == (0, True, True)
    assert "one demonstrator" in command("diagnose lab/pole-v0")[1]
    assert "--env" in command("run bco lab/pole-v0")[2]


def test_without_rewards_only_the_planners_object(command, root):
    write_pole_log(rewards=False)
    command("data import pole.csv --id lab/pole-v0 --env CartPole-v1")
    assert "this dataset has none" in command("run afscq lab/pole-v0")[2]
    assert json.loads(command("graph lab/pole-v0 --json")[1])["edges"] > 0


def test_export_get_subset_and_merge(command, root):
    source = "af/grid-slip/diverse-120steps-v0"
    command(f"data export {source} --out served")
    shutil.rmtree(root)
    assert "Downloading" in command(f"data get {source} --mirror served --ground-truth")[2]
    assert command(f"data subset {source} --id lab/part-v0 --episodes 0-1,4")[1].endswith("in 3 episodes\n")
    assert command("data merge lab/part-v0 lab/part-v0 --id lab/twice-v0")[1].endswith("in 6 episodes\n")
    assert command("data with-actions lab/twice-v0 --id lab/plain-v0")[1].endswith("in 6 episodes\n")
