"""Whether things move differently under different demonstrators."""

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from af_agents.common.transitions import Transitions, distinct_rows
from af_datasets.types import Array

_SIGNIFICANCE = 0.01


def diversity(transitions: Transitions, demonstrator_ids: Array) -> Array:
    """For each coordinate, the share of the variance among episodes that the demonstrator explains.

    It is the larger of those of the mean move and of the mean speed, and 0 where an F-test cannot tell it
    from chance. Episodes are the samples, since the steps of one resemble each other.
    """
    run_of, owners = _runs(transitions, demonstrator_ids)
    between, within = owners.max(), len(owners) - owners.max() - 1  # degrees of freedom
    if not (between and within):
        return np.zeros(transitions.latents.shape[1])
    means = _means(np.hstack([transitions.moves, np.abs(transitions.moves)]), run_of)
    total = means.var(axis=0)
    shares = _means(means, owners)[owners].var(axis=0) / np.where(total > 1e-20, total, np.inf)
    chances = fdtrc(between, within, shares / between / (np.maximum(1 - shares, 1e-12) / within))
    return np.where(chances < _SIGNIFICANCE / len(shares), shares, 0).reshape(2, -1).max(axis=0)


def differ_by_site(
    transitions: Transitions, demonstrator_ids: Array, sites: Array, rng: np.random.Generator
) -> bool:
    """Whether their moves from the same sites differ more than when episodes are dealt out at random."""
    run_of, owners = _runs(transitions, demonstrator_ids)
    features = np.hstack([transitions.moves, np.abs(transitions.moves)])
    features -= _means(features, sites)[sites]

    def spread(dealt: Array) -> float:
        cells = np.unique(sites * len(owners) + dealt[run_of], return_inverse=True)[1]
        return float(np.bincount(cells) @ np.square(_means(features, cells)).sum(axis=1))

    observed = spread(owners) * (1 - 1e-9)
    return all(spread(rng.permutation(owners)) < observed for _ in range(round(1 / _SIGNIFICANCE) - 1))


def _runs(transitions: Transitions, demonstrator_ids: Array) -> tuple[Array, Array]:
    """Each transition's episode, which a change of demonstrator splits, and each one's demonstrator."""
    firsts, run_of = distinct_rows(np.column_stack([transitions.episode_ids, demonstrator_ids]))
    return run_of, np.unique(demonstrator_ids[firsts], return_inverse=True)[1]


def _means(rows: Array, groups: Array) -> Array:
    return sparse.csr_array((1 / np.bincount(groups)[groups], (groups, np.arange(len(groups))))) @ rows
