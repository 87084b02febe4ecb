"""Holds the ranked tasks to the challenge suite's admission test, on the tuning seeds.

    python -m benchmarks.admission.run [PATTERN ...]

A pattern is matched against dataset ids. Finished runs are skipped, and several of these may run side by
side. Afterwards: python -m benchmarks.admission.publish
"""

import sys
import time
from fnmatch import fnmatch

from af_agents import make_agent
from af_datasets.tasks.lookup import find_task
from benchmarks.admission.record import SEEDS, Lines, recorded, run_once
from benchmarks.admission.rules import OTHERS, PLAIN, Unmeasured, admission
from benchmarks.admission.task_lists import CHALLENGE, FURTHER, STARTERS, other_instances


def wanted(dataset: str, lines: Lines) -> list[str]:
    """The agents to run on it, as far as the runs so far tell."""
    agents = list(FURTHER.get(dataset, []))
    if dataset in CHALLENGE + other_instances() + STARTERS:
        try:
            admission(find_task(dataset), lines)
        except Unmeasured as needed:
            agents = [*needed.args, *PLAIN, *agents]
    return agents + [*OTHERS[:2]] * (dataset in CHALLENGE)


def main(*patterns: str) -> None:
    make_agent("afscq")  # imports torch once, for all the processes
    order = dict.fromkeys([*CHALLENGE, *FURTHER, *other_instances(), *STARTERS])
    datasets = [own for pattern in patterns or "*" for own in order if fnmatch(own, pattern)]
    while True:
        lines = recorded()
        left = [(own, agent, seed) for own in datasets for agent in wanted(own, lines) for seed in SEEDS]
        if not (left := [case for case in left if case not in lines]):
            return
        if not any(run_once(*case) for case in left):
            time.sleep(5)  # for another process's run


if __name__ == "__main__":
    main(*sys.argv[1:])
