"""Holds the ranked tasks to the challenge suite's admission test, on the tuning seeds.

    python -m benchmarks.admission.run run [PATTERN ...]
    python -m benchmarks.admission.run publish

A pattern is matched against dataset ids. Finished runs are skipped, and several of these may run side by
side. The tables go to docs/challenge.md and to the families' pages.
"""

import sys
import time
from fnmatch import fnmatch

from af_agents import make_agent
from af_bench.submissions.suites import SUITES
from af_datasets.tasks.lookup import find_task, variant_id
from benchmarks.admission import publish as admission_tables
from benchmarks.admission import record as admission_runs
from benchmarks.admission.record import SEEDS, recorded
from benchmarks.admission.rules import OTHERS, PLAIN, Unmeasured, admission

CHALLENGE = list(SUITES["challenge"])
# Decoys has one fixed maze, so another instance is only other episodes.
INSTANCES = [variant_id(dataset, instance=1) for dataset in CHALLENGE if "decoys" not in dataset]
STARTERS = [dataset for suite in ("grid", "mujoco-state", "mujoco-pixels") for dataset in SUITES[suite]]
CLONED = [variant_id(f"af/{name}/easy-v0", diversity=0) for name in ("chance", "decoys-pixels")]
PIXEL_ROBOTS = [f"af/{name}-pixels/diverse-v0" for name in ("reacher", "half-cheetah")]
WITH_PALETTE = [f"{agent} encoder=palette" for agent in ("scql", "bc-labels", "bco-best", "idm-iql", "afscq")]
# Runs beyond the test's own, which the pages show.
FURTHER = {
    **{dataset: ["afscq-diverse", "idm-iql"] for dataset in CLONED},
    "af/chance/easy-v0": ["iql", "iql visit_counter=true", "idm-iql visit_counter=true"],
    "af/decoys-pixels/easy-v0": ["idm-iql encoder=demonstrator"],
    "af/decoys-pixels/hard-v0": ["afscq-diverse encoder_steps=2400"],
    **dict.fromkeys(PIXEL_ROBOTS, WITH_PALETTE),
}


def wanted(dataset, lines):
    """The agents to run on it, as far as the runs so far tell."""
    agents = list(FURTHER.get(dataset, []))
    if dataset in CHALLENGE + INSTANCES + STARTERS:
        try:
            admission(find_task(dataset), lines)
        except Unmeasured as needed:
            agents = [*needed.args, *PLAIN, *agents]
    return agents + [*OTHERS[:2]] * (dataset in CHALLENGE)


def run(*patterns):
    make_agent("afscq")  # imports torch once, for all the processes
    order = dict.fromkeys([*CHALLENGE, *FURTHER, *INSTANCES, *STARTERS])
    datasets = [own for pattern in patterns or "*" for own in order if fnmatch(own, pattern)]
    while True:
        lines = recorded()
        left = [(own, agent, seed) for own in datasets for agent in wanted(own, lines) for seed in SEEDS]
        if not (left := [case for case in left if case not in lines]):
            return
        if not any(admission_runs.run(*case) for case in left):
            time.sleep(5)  # for another process's run


def publish():
    lines = recorded()
    admission_tables.tasks(CHALLENGE)
    for family in dict.fromkeys(find_task(dataset).name for dataset in CHALLENGE):
        own, others, cloned = (
            [dataset for dataset in group if find_task(dataset).name == family]
            for group in (CHALLENGE, INSTANCES, CLONED)
        )
        admission_tables.family(own, others, cloned, lines)
    admission_tables.starters(STARTERS, lines)
    admission_tables.palette(PIXEL_ROBOTS, WITH_PALETTE, lines)


if __name__ == "__main__":
    {"run": run, "publish": publish}[sys.argv[1]](*sys.argv[2:])
