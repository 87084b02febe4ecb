"""Prints each robot's tolerance and violation radius, as the catalog holds them.

    python -m benchmarks.catalog.robot_scales [DATASET_ID ...]

The tolerance is a quarter of the median step. The radius holds 95% of the states of held-out episodes.
"""

import sys

import numpy as np

from af_bench.demonstrators.recipes import RECIPES
from af_bench.evaluation.testbed import open_testbed
from af_bench.metrics.distances import nearest_distances


def main() -> None:
    for dataset in sys.argv[1:] or [f"af/{robot}/diverse-v0" for robot in RECIPES]:
        with open_testbed(dataset) as testbed:
            data, positions = testbed.data, testbed.positions
            step = np.median(np.linalg.norm(positions[data.rows + 1] - positions[data.rows], axis=1))
            held_out = data.episode_ids >= 0.9 * data.episode_ids.max()
            sample = np.random.default_rng(0).choice(data.rows[held_out], 2000)
            radius = np.quantile(nearest_distances(positions[data.rows[~held_out]], positions[sample]), 0.95)
            print(f"{dataset}: tolerance={step / 4:.2g}, violation_radius={radius:.2g}", flush=True)


if __name__ == "__main__":
    main()
