"""Prints the returns that scores 0 and 100 stand for, as the catalog holds them.

python -m benchmarks.catalog.reference_returns [ENV_ID or DATASET_ID ...]
"""

import sys

import gymnasium as gym

from af_bench.suites import INSTANCES, budgets_of
from af_datasets.environments.specs import horizon_of
from af_datasets.tasks.entries import TASKS
from af_envs.simulator import simulator_of

OF_STATES = [task.id for task in TASKS.values() if "Pixels" not in task.env_id]


def main() -> None:
    own = [name for name in OF_STATES if TASKS[name].level or "/diverse" in name]
    for name in sys.argv[1:] or [*own, *filter(budgets_of, TASKS)]:
        if name not in TASKS:
            with gym.make(name) as env:
                returns = simulator_of(env).reference_returns(horizon_of(env))
            print(name, *(round(value, 6) for value in returns), flush=True)
        elif budgets_of(name) and "layout_seed" in TASKS[name].env_options:
            print(
                name,
                {own: TASKS[name].redrawn(own).measured_returns() for own in range(INSTANCES)},
                flush=True,
            )
        else:
            print(name, *TASKS[name].measured_returns(), flush=True)


if __name__ == "__main__":
    main()
