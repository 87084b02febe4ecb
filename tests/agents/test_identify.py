from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment, nnls

from af_agents import NotIdentifiableWarning, min_volume, sufficiently_scattered
from af_agents.identify.embedding import move_features
from af_agents.identify.rank import rank_of_counts, rank_of_embeddings
from af_agents.identify.simplex import smallest_simplex

SLIPPERY = 0.6 * np.eye(4) + 0.1
PAIRS = np.array([0.8 * np.eye(4)[a] + 0.2 * np.eye(4)[b] for a, b in permutations(range(4), 2)]).T
WITH_PURE = np.hstack([np.eye(4), np.random.default_rng(0).dirichlet(np.ones(4), 4).T])
MIXES = pytest.mark.parametrize("policies", [WITH_PURE, PAIRS], ids=["with pure", "none pure"])


def error(found, true):
    distances = np.abs(found[:, :, None] - true[:, None, :]).sum(axis=0) / 2
    return distances[linear_sum_assignment(distances)].mean()


def sampled(distribution, count, seed):
    return np.random.default_rng(seed).multinomial(count, distribution.T).T


@MIXES
@pytest.mark.filterwarnings("error")
@given(seed=st.integers(0, 10_000), outcomes=st.integers(4, 9))
def test_an_exact_distribution_gives_back_its_kernels(policies, seed, outcomes):
    rng = np.random.default_rng(seed)
    kernels, policies = rng.dirichlet(np.full(outcomes, 0.5), 4).T, rng.permutation(policies, axis=1)
    found, mixtures = min_volume(kernels @ policies, 4)
    assert error(found, kernels) <= 1e-4
    assert found @ mixtures == pytest.approx(kernels @ policies, abs=1e-6)


@MIXES
@pytest.mark.filterwarnings("error")
def test_a_thousand_samples_each_come_close(policies):
    assert (
        np.mean(
            [error(min_volume(sampled(SLIPPERY @ policies, 1000, seed), 4)[0], SLIPPERY) for seed in range(5)]
        )
        <= 0.04
    )


@pytest.mark.filterwarnings("ignore::af_agents.NotIdentifiableWarning")
@given(
    counts=st.lists(st.lists(st.integers(0, 60), min_size=4, max_size=4).filter(any), min_size=3, max_size=7)
)
def test_any_counts_give_stochastic_factors(counts):
    kernels, policies = min_volume(np.array(counts).T, 3)
    assert kernels.shape[1] == policies.shape[0] <= 3
    for factor in (kernels, policies):
        assert factor.min() >= 0
        assert factor.sum(axis=0) == pytest.approx(1)


@pytest.mark.parametrize("samples", [None, 30, 1000])
def test_clones_are_not_identifiable(samples):
    distribution = np.tile([[0.4], [0.3], [0.2], [0.1]], 6)
    with pytest.warns(NotIdentifiableWarning, match="1 of 4 actions"):
        kernels, _ = min_volume(
            distribution if samples is None else sampled(distribution, samples, seed=0), 4
        )
    assert kernels.shape == (4, 1)


def test_aliased_actions_give_a_stated_lower_rank():
    with pytest.warns(NotIdentifiableWarning, match="3 of 4 actions"):
        kernels, _ = min_volume(sampled(SLIPPERY[:, [0, 1, 2, 2]] @ WITH_PURE, 1000, seed=0), 4)
    assert error(kernels, SLIPPERY[:, :3]) < 0.04


def test_a_cloud_of_demonstrators_is_reported_as_not_scattered():
    angles = np.linspace(0, 2 * np.pi, 4, endpoint=False)
    policies = 1 / 3 + 0.2 * np.cos(angles + 2 * np.pi * np.arange(3)[:, None] / 3)
    with pytest.warns(NotIdentifiableWarning, match="not sufficiently scattered"):
        min_volume(policies, 3)


@pytest.mark.parametrize(("rank", "visits"), [(1, 5), (1, 50), (2, 50)])
def test_false_alarms_are_as_rare_as_promised(rank, visits):
    rng = np.random.default_rng(0)
    distribution = SLIPPERY[:, np.arange(6) % rank]
    alarms = [rank_of_counts(sampled(distribution, visits, seed), 4, 0.05, rng) > rank for seed in range(200)]
    assert np.mean(alarms) <= 0.085


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_embeddings_recover_continuous_kernels(rank):
    rng, centres = np.random.default_rng(0), np.array([(1.0, 0.0), (-0.5, 0.9), (-0.5, -0.9)])[:rank]
    policies = np.hstack([np.eye(rank), rng.dirichlet(np.ones(rank), 6 - rank).T])
    demonstrator_ids = np.arange(6).repeat(300)
    actions = rng.multinomial(1, policies.T[demonstrator_ids]).argmax(axis=1)
    features = move_features(centres[actions] + 0.35 * rng.standard_normal((1800, 2)), 1.0, rng)
    assert rank_of_embeddings(features, demonstrator_ids, 4, 0.01, rng) == rank
    means = features.reshape(6, 300, -1).mean(axis=1).T
    assert error(smallest_simplex(means, np.ones(6), rank, non_negative=False)[1].T, policies.T) < 0.15


def hexagon(purity):
    return np.array(
        [purity * np.eye(3)[a] + (1 - purity) * np.eye(3)[b] for a, b in permutations(range(3), 2)]
    ).T


@pytest.mark.parametrize(
    ("policies", "expected"),
    [
        (np.eye(2), True),
        ([[1, 0.1], [0, 0.9]], False),
        (np.eye(5), True),
        (PAIRS, True),
        (0.8 * np.eye(4) + 0.05, False),
        (np.full((3, 6), 1 / 3), False),
        (hexagon(0.67), True),
        (hexagon(2 / 3), False),  # holds the round cone, but touches it off the faces
        (hexagon(0.66), False),
    ],
)
def test_known_cases_of_sufficient_scatter(policies, expected):
    assert sufficiently_scattered(policies) is expected


@given(purities=st.lists(st.floats(0.55, 1), min_size=6, max_size=6))
def test_scattered_demonstrators_hold_the_round_cone(purities):
    policies = np.column_stack([hexagon(purity)[:, number] for number, purity in enumerate(purities)])
    rim = 1 / 3 + np.cos(np.linspace(0, 2 * np.pi, 360) + 2 * np.pi * np.arange(3)[:, None] / 3) / 3
    worst_miss = max(nnls(policies, point)[1] for point in rim.T)
    assert worst_miss < 1e-7 if sufficiently_scattered(policies) else worst_miss > 0


@pytest.mark.parametrize(
    ("counts", "k", "message"),
    [
        ([[1, -1], [2, 3]], 2, "outcome 0, demonstrator 1 is negative"),
        ([[1, 1], [np.nan, 3]], 2, "outcome 1, demonstrator 0 is not finite"),
        ([[5, 1], [1, 5]], 3, "at least 3 demonstrators"),
        ([[5, 0], [1, 0]], 2, r"\[1\] never visited"),
        ([1, 2, 3], 1, "matrix"),
        ([[1, 2], [3]], 1, "matrix of numbers"),
        ([[5, 1], [1, 5]], 0, "k must be"),
    ],
)
def test_malformed_counts_are_explained(counts, k, message):
    with pytest.raises(ValueError, match=message):
        min_volume(counts, k)
