"""Holds the core tasks to the admission test.

    python -m benchmarks.admission.run [PATTERN ...]

It runs the baselines on the tuning instances. A pattern is matched against the suites' names and the
datasets' ids. Finished runs are skipped, and several of these may run side by side. Once a suite's design is
settled, enter its best baseline on the leaderboard, which gives the score on the ranked instances:

    python -m benchmarks.baselines.submit AGENT SUITE
    python -m benchmarks.baselines.publish figures
    python -m benchmarks.admission.publish
"""

import argparse
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from fnmatch import fnmatch
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from af_agents import Agent, load_agent, make_agent
from af_bench import evaluate
from af_bench.evaluation.rollouts import evaluation_seed, play
from af_bench.evaluation.testbed import open_testbed
from af_bench.suites import SUITES, short_name
from af_datasets.tasks.lookup import instance_id
from benchmarks.admission import short_agents
from benchmarks.admission.record import HASH_DIGITS, Case, Measured, keep, recorded
from benchmarks.admission.rules import CORE, SHORT_AGENTS, TUNING, tuning_cases
from benchmarks.paths import PUBLISHED


def score_on(dataset: str, agent: Agent, seed: int) -> float:
    """Of an agent that is already fitted, on the episodes that the harness would play."""
    with open_testbed(dataset) as testbed:
        seeds = (evaluation_seed(seed, episode) for episode in range(testbed.criteria.evaluation_episodes))
        returns = [play(testbed, agent, own, set()).total_reward for own in seeds]
        score = testbed.criteria.score(float(np.mean(returns)))
    assert score is not None
    return score


def measured(case: Case) -> Measured:
    dataset, elsewhere = instance_id(case.task, case.instance), None
    agent = getattr(short_agents, case.agent) if case.agent in SHORT_AGENTS.values() else case.agent
    with tempfile.TemporaryDirectory() as out, warnings.catch_warnings(action="ignore"):
        result = evaluate(
            agent,
            dataset,
            seeds=[case.instance],
            labels=case.labels,
            device="cpu",
            out=out,
            pictures=False,
        )
        if case.labels is None:
            other = instance_id(case.task, TUNING[(TUNING.index(case.instance) + 1) % len(TUNING)])
            (checkpoint,) = Path(out).rglob("*.safetensors")
            elsewhere = round(score_on(other, load_agent(checkpoint), case.instance), 2)
    (seed,) = result["seeds"]
    precision = seed["reachability_precision"]
    return Measured(
        round(seed["score"], 2),
        round(seed["violation_proxy"], 3),
        None if precision is None else round(precision, 3),
        elsewhere,
        result["dataset_sha256"][:HASH_DIGITS],
    )


def run_unless_claimed(cases: list[Case]) -> None:
    """They share encoders, for which a second process could only wait."""
    task, instance, _, _ = cases[0]
    claim = PUBLISHED / "claims" / f"{short_name(task)}-{instance}.lock"
    claim.parent.mkdir(parents=True, exist_ok=True)
    with suppress(Timeout), FileLock(claim, timeout=0):
        for case in cases:
            if case not in recorded():
                started = time.perf_counter()
                # A process for each, which gives its memory back.
                with ProcessPoolExecutor(1, get_context("fork")) as process:
                    keep(case, outcome := process.submit(measured, case).result())
                print(
                    *case, f"scores {outcome.score:.0f} in {time.perf_counter() - started:.0f} s", flush=True
                )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    patterns = parser.parse_args().patterns
    make_agent("afscq")  # imports torch once, for all the processes
    for pattern, suite, instance in product(patterns, CORE, TUNING):
        for task in SUITES[suite]:
            if fnmatch(suite, pattern) or fnmatch(instance_id(task, instance), pattern):
                run_unless_claimed(tuning_cases(task, instance))


if __name__ == "__main__":
    main()
