"""Baselines on two public logs, for docs/importing.md, which says where they are from.

python benchmarks/public_logs.py PENDULUM.npz CARTPOLE.npz
"""

import sys

import numpy as np
from publishing import publish
from runs import run

import af_datasets
from af_bench.reports.tables import Sheet, with_margin

rows = []
for path, env_id in zip(sys.argv[1:], ("Pendulum-v1", "CartPole-v1"), strict=True):
    dataset = af_datasets.import_logs(path, f"public/{env_id[:-3].lower()}-v0", env=env_id, force=True)
    theirs = np.mean([episode.rewards.sum() for episode in dataset])
    ours = [with_margin(run(agent, dataset.id, range(3)), "return") for agent in ("bco", "afscq", "random")]
    rows.append([env_id, f"{dataset.total_steps:,} in {dataset.total_episodes}", f"{theirs:.2f}", *ours])
header = ["environment", "steps, episodes", "demonstrator", "bco", "afscq", "random"]
publish("docs/importing.md", "public-logs", Sheet("", header, rows).markdown())
