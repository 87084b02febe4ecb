"""A dataset's card: what it holds, and how its demonstrators differ."""

import numpy as np

from af_bench.arena import Arena, Venue
from af_bench.neighbours import nearest_distances
from af_bench.tables import NOT_APPLICABLE, Sheet
from af_datasets.types import Array

_SAMPLED_STATES = 1000


def facts(venue: Venue) -> Sheet:
    manifest, folder, observations = venue.manifest, venue.stored.store.folder, venue.data.observations
    size = sum((folder / name).stat().st_size for name in manifest.files)
    references = venue.stored.header().reference_returns
    rows = [
        ["environment", manifest.env_id or "none"],
        ["observations", f"{observations.shape[1:]} {observations.dtype}"],
        ["rewards", "yes" if manifest.has_rewards else "none"],
        ["size", f"{manifest.steps:,} steps in {manifest.episodes:,} episodes, {size / 1e6:.1f} MB"],
        ["label budget", f"{venue.label_budget:,}"],
        [
            "returns at scores 0 and 100",
            "{:g} and {:g}".format(*references) if references else NOT_APPLICABLE,
        ],
        ["origin", manifest.origin],
        ["content SHA-256", manifest.content_sha256],
        ["ground truth SHA-256", manifest.ground_truth_sha256],
        ["folder", str(folder)],
    ]
    return Sheet(venue.dataset_id, ["fact", "value"], rows, "\n".join(manifest.notes))


def demonstrators(venue: Venue) -> Sheet:
    data = venue.data
    firsts = data.episode_bounds[:-1]
    returns, authors = np.add.reduceat(data.rewards, firsts), data.demonstrator_ids[firsts]
    rows = []
    for number in np.unique(authors):
        own = data.rows[data.demonstrator_ids == number]
        counts = [f"{(authors == number).sum():,}", f"{len(own):,}"]
        mean_return = f"{returns[authors == number].mean():.2f}" if data.has_rewards else NOT_APPLICABLE
        coverage = f"{_coverage(venue, own):.2f}" if isinstance(venue, Arena) else NOT_APPLICABLE
        rows.append([str(number), venue.manifest.demonstrators[number], *counts, mean_return, coverage])
    note = "Coverage: the share of the dataset's states within the violation radius of this demonstrator's."
    return Sheet("Demonstrators", ["id", "name", "episodes", "steps", "mean return", "coverage"], rows, note)


def _coverage(arena: Arena, rows: Array) -> float:
    sample = arena.positions[np.random.default_rng(0).choice(arena.data.rows, _SAMPLED_STATES)]
    return float((nearest_distances(arena.positions[rows], sample) <= arena.task.violation_radius).mean())
