"""A dataset's card: what it holds, and how its demonstrators differ."""

import numpy as np

from af_bench.arena import Arena
from af_bench.neighbours import nearest_distances
from af_bench.tables import Sheet
from af_datasets.store import Slot

_SAMPLED_STATES = 1000


def facts(arena: Arena) -> Sheet:
    task, manifest, folder = arena.task, arena.manifest, Slot(arena.task.id).folder
    size = sum((folder / name).stat().st_size for name in manifest.files)
    rows = [
        ["environment", task.env_id],
        ["observations", f"{arena.data.observations.shape[1:]} {arena.data.observations.dtype}"],
        ["size", f"{manifest.steps:,} steps in {manifest.episodes:,} episodes, {size / 1e6:.1f} MB"],
        ["label budget", f"{task.label_budget:,}"],
        ["returns at scores 0 and 100", f"{task.random_return:g} and {task.best_return:g}"],
        ["content SHA-256", manifest.content_sha256],
        ["ground truth SHA-256", manifest.ground_truth_sha256],
        ["folder", str(folder)],
    ]
    return Sheet(task.id, ["fact", "value"], rows)


def demonstrators(arena: Arena) -> Sheet:
    data = arena.data
    firsts = data.episode_bounds[:-1]
    returns, authors = np.add.reduceat(data.rewards, firsts), data.demonstrator_ids[firsts]
    sample = arena.positions[np.random.default_rng(0).choice(data.rows, _SAMPLED_STATES)]
    rows = []
    for number in np.unique(authors):
        own = data.rows[data.demonstrator_ids == number]
        covered = nearest_distances(arena.positions[own], sample) <= arena.task.violation_radius
        counts = [f"{(authors == number).sum():,}", f"{len(own):,}"]
        figures = [f"{returns[authors == number].mean():.2f}", f"{covered.mean():.2f}"]
        rows.append([str(number), arena.manifest.demonstrators[number], *counts, *figures])
    note = "Coverage: the share of the dataset's states within the violation radius of this demonstrator's."
    return Sheet("Demonstrators", ["id", "name", "episodes", "steps", "mean return", "coverage"], rows, note)
