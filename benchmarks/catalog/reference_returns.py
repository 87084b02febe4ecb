"""Prints the returns that scores 0 and 100 stand for, as the catalog holds them.

python -m benchmarks.catalog.reference_returns [ENV_ID or DATASET_ID ...]
"""

import sys

import gymnasium as gym

from af_datasets.environments.specs import horizon_of
from af_datasets.tasks.entries import TASKS
from af_envs.simulator import simulator_of

OF_STATES = [task.id for task in TASKS.values() if "Pixels" not in task.env_id]


def main() -> None:
    for name in sys.argv[1:] or [name for name in OF_STATES if TASKS[name].level or "/diverse" in name]:
        with TASKS[name].make_env() if name in TASKS else gym.make(name) as env:
            returns = simulator_of(env).reference_returns(horizon_of(env))
            print(name, *(round(value, 6) for value in returns), flush=True)


if __name__ == "__main__":
    main()
