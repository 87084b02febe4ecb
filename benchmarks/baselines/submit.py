"""Enters the baselines on the leaderboard, by the same path as anybody's agent.

    python -m benchmarks.baselines.submit [AGENTS [TASKS]]

Both are patterns with commas between them, such as 'afscq,nn' 'grid-*'. Finished runs are skipped, and
several of these share the work. Afterwards: afbench verify leaderboard/submissions --record
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from itertools import product
from typing import Any

from filelock import FileLock, Timeout

from af_bench.comparing.methods import runs_of
from af_bench.records import schema
from af_bench.records.folders import RESULTS, SUBMISSIONS
from af_bench.submissions.coverage import missing_parts
from af_bench.submissions.reading import read_submission
from af_bench.submissions.submitting import Request, submit
from af_bench.suites import SUCCESSORS, SUITES, is_ranked_by_mean, short_name
from benchmarks.paths import REPOSITORY

BASELINES = {
    "afscq": "Plans over dataset states, on edges that a certificate accepts.",
    "nocert": "afscq without the certificate.",
    "nn": "Aims at the neighbour with the best reward: no certificate and no backup.",
    "scql": "State-constrained Q-learning with every action.",
    "bco": "Clones the actions that an inverse model infers.",
    "afscq-diverse": "Tells choice from luck by the demonstrators' differences, or else by the certificate.",
    "afscq-probed": "afscq with a threshold that probes of the simulator have tested.",
    "afscq-paper": "The six steps of the AF-SCQ paper, as written.",
    "bco-best": "Clones the best demonstrator's actions, as an inverse model infers them.",
    "bc-labels": "Clones the best demonstrator's labelled steps, and reads no other observation.",
    "idm-iql": "Implicit Q-learning on the actions that an inverse model infers.",
    "lapo": "Clones quantised latent actions, and decodes them.",
    "laom": "Clones wide latent actions that the labels help to shape, and decodes them.",
    "bc-best": "Clones the best demonstrator.",
    "bc": "Behavioural cloning.",
    "iql": "Implicit Q-learning.",
    "cql": "Conservative Q-learning.",
    "random": "Uniform actions.",
}
ONLY_FROM_PIXELS = ("lapo", "laom")
FROM_PIXELS = ("afscq", "afscq-diverse", "nocert", "nn", "scql", "bco", "bco-best", "bc-labels", "idm-iql")
ONLY_ON_STARTERS = ("bco", "afscq-probed", "afscq-paper", "bc", "cql")


def applies(agent: str, suite: str) -> bool:
    if suite in SUCCESSORS:
        return False
    if is_ranked_by_mean(suite):
        return agent not in ONLY_ON_STARTERS
    if agent in ONLY_FROM_PIXELS:
        return suite == "mujoco-pixels"
    return suite != "mujoco-pixels" or agent in FROM_PIXELS


def matches(name: str, patterns: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns.split(","))


def shipped_figures() -> list[dict[str, Any]]:
    """The part of the baselines' submissions that ships in the package."""
    paths = [path for agent in BASELINES for path in sorted((REPOSITORY / SUBMISSIONS).glob(f"*/{agent}"))]
    submissions = [read_submission(path / schema.FILE_NAME)[0] for path in paths]
    return [
        {key: value for key, value in vars(run).items() if key not in ("configuration", "source", "path")}
        for submission in submissions
        for run in runs_of(submission)
    ]


def is_recorded(request: Request) -> bool:
    """A finished entry names the version that made it, and stays when the agent's source changes."""
    path = REPOSITORY / SUBMISSIONS / request.suite / request.agent / schema.FILE_NAME
    return path.exists() and not missing_parts(read_submission(path)[0])


def work(agents: str, tasks: str) -> Iterator[tuple[Request, str]]:
    """Requests with one task each. The agents share a task's encoders, so they take the tasks in turn."""
    for suite, datasets in SUITES.items():
        chosen = [name for name in datasets if matches(short_name(name), tasks) or matches(suite, tasks)]
        for dataset, (agent, description) in product(chosen, BASELINES.items()):
            request = Request(
                agent, suite, agent, description, None, 0 if agent == "random" else None, None, {}
            )
            if matches(agent, agents) and applies(agent, suite) and not is_recorded(request):
                yield request, dataset


def main(agents: str = "*", tasks: str = "*") -> None:
    for request, dataset in work(agents, tasks):
        claim = RESULTS / "claims" / f"{request.agent}-{short_name(dataset)}"
        with suppress(Timeout), FileLock(claim, timeout=0):
            submit(request, [dataset], "cpu", REPOSITORY / SUBMISSIONS)


if __name__ == "__main__":
    main(*sys.argv[1:])
