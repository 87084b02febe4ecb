"""A dataset's card: what it holds, and how its demonstrators differ."""

import numpy as np

from af_bench.evaluation.testbed import Testbed
from af_bench.metrics.distances import nearest_distances
from af_bench.reports.tables import NOT_APPLICABLE, Sheet
from af_datasets.types import Array

_SAMPLED_STATES = 1000


def facts(testbed: Testbed) -> Sheet:
    manifest, folder, observations = testbed.manifest, testbed.stored.store.folder, testbed.data.observations
    size = sum((folder / name).stat().st_size for name in manifest.files)
    references = testbed.stored.header().reference_returns
    criteria = testbed.criteria
    distances = f"{criteria.tolerance:.2g} and {criteria.violation_radius:.2g}"
    rows = [
        ["environment", manifest.env_id or "none"],
        ["observations", f"{observations.shape[1:]} {observations.dtype}"],
        ["rewards", "yes" if manifest.has_rewards else "none"],
        ["size", f"{manifest.steps:,} steps in {manifest.episodes:,} episodes, {size / 1e6:.1f} MB"],
        ["label budget", criteria.budgets_as_text],
        [
            "returns at scores 0 and 100",
            "{:g} and {:g}".format(*references) if references else NOT_APPLICABLE,
        ],
        ["tolerance and violation radius", distances if testbed.has_positions else NOT_APPLICABLE],
        ["origin", manifest.origin],
        ["content SHA-256", manifest.content_sha256],
        ["ground truth SHA-256", manifest.ground_truth_sha256],
        ["folder", str(folder)],
    ]
    return Sheet(testbed.dataset_id, ["fact", "value"], rows, "\n".join(manifest.notes))


def demonstrators(testbed: Testbed) -> Sheet:
    data = testbed.data
    firsts = data.episode_bounds[:-1]
    returns, played_by = np.add.reduceat(data.rewards, firsts), data.demonstrator_ids[firsts]
    rows = []
    for number in np.unique(played_by):
        own = data.rows[data.demonstrator_ids == number]
        counts = [f"{(played_by == number).sum():,}", f"{len(own):,}"]
        mean_return = f"{returns[played_by == number].mean():.2f}" if data.has_rewards else NOT_APPLICABLE
        coverage = f"{_coverage(testbed, own):.2f}" if testbed.has_positions else NOT_APPLICABLE
        rows.append([str(number), testbed.manifest.demonstrators[number], *counts, mean_return, coverage])
    note = "Coverage: the share of the dataset's states within the violation radius of this demonstrator's."
    return Sheet("Demonstrators", ["id", "name", "episodes", "steps", "mean return", "coverage"], rows, note)


def _coverage(testbed: Testbed, rows: Array) -> float:
    sample = testbed.positions[np.random.default_rng(0).choice(testbed.data.rows, _SAMPLED_STATES)]
    return float(
        (nearest_distances(testbed.positions[rows], sample) <= testbed.criteria.violation_radius).mean()
    )
