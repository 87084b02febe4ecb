"""Enters the baselines on the leaderboard, by the same path as anybody's agent.

    python benchmarks/baselines.py [AGENTS [TASKS]]

Both are patterns with commas between them, such as 'afscq,nn' 'grid-*'. Finished tasks are skipped, and
several of these may run side by side. Afterwards: afbench verify leaderboard/submissions --record
"""

import sys
from fnmatch import fnmatch

import gymnasium as gym
from publishing import REPOSITORY

from af_bench.records.folders import SUBMISSIONS
from af_bench.submissions.submitting import Request, submit
from af_bench.submissions.suites import SUITES, short_name
from af_datasets.tasks import find_task

BASELINES = {
    "afscq": "Plans over dataset states, on edges that a certificate accepts.",
    "nocert": "afscq without the certificate.",
    "nn": "Aims at the neighbour with the best reward: no certificate and no backup.",
    "scql": "State-constrained Q-learning with every action.",
    "bco": "Clones the actions that an inverse model infers.",
    "afscq-diverse": "Plans on latent actions identified from the demonstrators' differences.",
    "afscq-probed": "afscq with a threshold that probes of the simulator have tested.",
    "afscq-paper": "The six steps of the AF-SCQ paper, as written.",
    "bc": "Behavioural cloning.",
    "iql": "Implicit Q-learning.",
    "cql": "Conservative Q-learning.",
    "random": "Uniform actions.",
}
FROM_PIXELS = ("afscq", "nocert", "nn", "scql", "bco")


def applies(agent, suite, dataset):
    if suite == "mujoco-pixels":
        return agent in FROM_PIXELS
    with find_task(dataset).make_env() as env:
        return agent != "afscq-diverse" or isinstance(env.action_space, gym.spaces.Discrete)


def matches(name, patterns):
    return any(fnmatch(name, pattern) for pattern in patterns.split(","))


def main(agents="*", tasks="*"):
    for agent, description in BASELINES.items():
        for suite, datasets in SUITES.items() if matches(agent, agents) else ():
            chosen = [name for name in datasets if matches(short_name(name), tasks) or matches(suite, tasks)]
            if chosen := [dataset for dataset in chosen if applies(agent, suite, dataset)]:
                request = Request(agent, suite, agent, description, None, None, None, {})
                submit(request, chosen, "cpu", REPOSITORY / SUBMISSIONS)


if __name__ == "__main__":
    main(*sys.argv[1:])
