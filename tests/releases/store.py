"""Stores what today's code writes, for test_releases.py to hold every later release to.

    python tests/releases/store.py FOLDER [checkpoints] [results] [packed] [imported]

Run it once for each new format version, with the kinds that changed. Never change a released folder.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

import af_bench
import af_datasets
from af_agents import make_agent
from af_bench.evaluation.testbed import open_testbed
from af_bench.running.grounding import grounding_for
from af_bench.submissions.checking import check
from af_bench.submissions.packing import pack
from af_bench.submissions.submitting import Request, submit

folder = Path(sys.argv[1])
os.environ["MINARI_DATASETS_PATH"] = str(folder / "datasets")
GRID, MAZE, PIXELS = (
    f"af/{name}/single-60steps-v0" for name in ("grid-slip", "point-maze", "grid-slip-pixels")
)
SMALL = {"encoder_steps": 5, "model_steps": 5, "inverse_steps": 5, "ensemble": 1}
TINY = {"policy_steps": 5, "width": 8}
NETWORK = SMALL | TINY | {"planner": "network", "critic_steps": 5}
AGENTS = [
    ("random", GRID, {}),
    ("afscq", PIXELS, SMALL),
    ("afscq", MAZE, {}),
    ("afscq-paper", MAZE, SMALL | {"critic_steps": 5}),
    ("afscq-diverse", GRID, {"threshold": 0.5}),
    ("bco", GRID, TINY | {"inverse_steps": 5}),
    ("scql", GRID, {}),
    ("scql", MAZE, SMALL),
    ("scql", MAZE, NETWORK),
    ("afscq", MAZE, NETWORK | {"correction": 0.5}),
    ("afscq", MAZE, NETWORK | {"policy": "proposer"}),
    ("afscq-probed", MAZE, {"false_share": 0.9}),
    ("nocert", PIXELS, {"encoder": "palette"}),
    ("nn", PIXELS, SMALL | {"encoder": "recurrent"}),
    ("bc", MAZE, TINY),
    ("iql", MAZE, TINY | {"critic_steps": 5}),
    ("cql", GRID, TINY | {"critic_steps": 5}),
    ("cql", MAZE, {"critic_steps": 5, "width": 8}),
]


def checkpoints():
    behaviour = {}
    for number, (name, dataset_id, settings) in enumerate(AGENTS):
        with open_testbed(dataset_id) as testbed:
            agent = make_agent(name, **settings)
            agent.fit(testbed.data, grounding_for(testbed, None, 50, 0), 0)
            agent.save(folder / f"{number}-{name}.safetensors")
            actions = np.array([agent.act(seen) for seen in testbed.data.observations[:5]]).tolist()
            behaviour[f"{number}-{name}.safetensors"] = {"dataset": dataset_id, "actions": actions}
    (folder / "behaviour.json").write_text(json.dumps(behaviour, indent=1) + "\n")


def results():
    """Two submissions, a run on a recorded task, whose replay needs its stored scales, and one in MuJoCo."""
    submit(Request("afscq", "grid", "sample", "", None, None, None, {}), ["grid-stitch"], "cpu", folder)
    curved = Request("afscq", "grid", "curve", "", None, None, None, {}, curve=True)
    submit(curved, ["grid-stitch"], "cpu", folder)
    shutil.rmtree(folder / "datasets" / "af" / "grid-stitch")
    shutil.rmtree(folder / "datasets" / ".af-ground-truth" / "af" / "grid-stitch")

    env = gym.make("af_envs:AF/GridStitch-v0")
    af_datasets.record("lab/grid-v0", env, env.unwrapped.demonstrators(), steps=60, label_budget=30)
    af_bench.evaluate("nn", "lab/grid-v0", seeds=[0], adapt=True, out=folder / "run", pictures=False)
    shutil.rmtree(folder / "run" / "checkpoints")
    (folder / "run" / ".lock").unlink()

    with af_bench.open_task(MAZE, labels_in="episodes", hide_ids=True, outside_data="a sample") as task:
        agent = make_agent("nn", actuator="controller")
        agent.fit(task.data, task.grounding, 0)
        task.validate(agent, episodes=2)
        task.test(agent, out=folder / "maze", online_steps=5, pictures=False)
    shutil.rmtree(folder / "maze" / "checkpoints")
    (folder / "maze" / ".lock").unlink()


def packed():
    """The verdict, listing, archive and kept actions of the submission that `results` stores."""
    entry = shutil.copytree(folder / "grid" / "sample", folder / "packed" / "grid" / "sample")
    list(check([entry], None, 0, rerun=False, record=True))
    pack([entry], folder / "packed" / "traces.zip", keep_actions=True)


def imported():
    """A dataset whose first episode has no final observation."""
    log = folder / "log.csv"
    rows = ["0,-0.5,0,2,0,0", "0,-0.4,0.01,2,1,1", "1,-0.6,0,0,0,0", "1,-0.7,-0.01,,,0"]
    log.write_text("\n".join(["episode,obs_0,obs_1,action,reward,terminated", *rows]))
    af_datasets.import_logs(log, "lab/unfinished-v0", env="MountainCar-v0")
    log.unlink()


af_datasets.record("lab/pole-v0", "CartPole-v1", [lambda _: 0], steps=20)
for store in (checkpoints, results, packed, imported):
    if store.__name__ in sys.argv[2:]:
        store()
shutil.rmtree(folder / "datasets" / ".af-work")
