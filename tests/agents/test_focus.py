"""Whom a policy imitates, and how the data decide that."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from af_agents.common.transitions import Transitions
from af_agents.training.context import seeded
from af_agents.training.critics import best_leads, decided_focus, fit_values
from af_agents.training.policies import (
    BEST,
    Focus,
    PolicySettings,
    groups,
    mean_returns,
    policy_network,
    ranks,
)
from helpers import data_of


def one_step_each(states, who, rewards):
    data = data_of(list(np.stack([states, states], axis=1)), rewards, terminated=True)
    return replace(data, demonstrator_ids=who)


@given(count=st.integers(1, 100), seed=st.integers(0, 9))
def test_groups_follow_the_returns_and_stay_few(count, seed):
    rewards = np.random.default_rng(seed).normal(size=count)
    data = one_step_each(np.zeros((count, 1)), 7 * np.arange(count), rewards)
    in_order = groups(data)[np.argsort(-mean_returns(data)[1])]
    assert set(in_order) == set(range(min(count, 16)))
    assert (np.diff(in_order) >= 0).all()


def test_of_two_demonstrators_with_one_return_the_faster_is_the_better():
    data = data_of([np.zeros((4, 1)), np.zeros((3, 1))], [0, 0, 1, 0, 1], terminated=True)
    assert ranks(replace(data, demonstrator_ids=data.episode_ids)).tolist() == [1, 1, 1, 0, 0]


def test_a_policy_acts_as_the_best_and_learns_from_the_others_where_the_best_never_was():
    """All follow one curve, and the worse one adds a habit. The best is seen on the left only."""
    with seeded(0) as rng:
        who = np.arange(2000) % 2
        states = rng.uniform(-1, who, (2000,))[:, None]
        actions, data = np.abs(states) + 0.3 * who[:, None], one_step_each(states, who, -who)
        throughout, shared, alone = (
            policy_network(states, actions, Focus.of(data, BEST), PolicySettings(sharing=share))
            for share in (1, 0.5, 0)
        )
    left, right = np.linspace(-0.9, -0.2, 8)[:, None], np.linspace(0.3, 0.9, 8)[:, None]
    assert shared(left) == pytest.approx(-left, abs=0.03)
    assert throughout(left) == pytest.approx(-left, abs=0.05)
    errors = [np.abs(policy(right) - right).mean() for policy in (throughout, shared, alone)]
    assert errors == sorted(errors)
    assert errors[0] < 0.5 * errors[2]


@pytest.mark.parametrize(("good_share", "leads"), [(1.0, True), (0.9, True), (0.5, False), (0.2, False)])
@pytest.mark.parametrize("seed", range(3))
def test_the_best_leads_only_if_it_is_the_best_in_most_places(good_share, leads, seed):
    rng, who = np.random.default_rng(seed), np.arange(12_000) % 2
    states = rng.uniform(size=(12_000, 1))
    advantages = ((states[:, 0] < good_share) == (who == 0)) + rng.normal(size=12_000)
    data = one_step_each(states, who, advantages - who)
    assert best_leads(Transitions.of(data, data.observations), who, advantages, rng) == leads


@pytest.mark.parametrize(("success", "leads"), [(0.9, True), (0.3, False)])
def test_a_demonstrator_who_mostly_succeeds_leads_whatever_a_noisy_critic_says(success, leads):
    rng, who = np.random.default_rng(0), np.arange(2000) % 2
    data = one_step_each(rng.uniform(size=(2000, 1)), who, rng.random(2000) < success / (1 + who))
    assert best_leads(Transitions.of(data, data.observations), who, rng.normal(size=2000), rng) == leads


@pytest.mark.parametrize(("size", "is_told"), [(2, False), (12, True)])
def test_without_a_leader_a_policy_is_told_who_demonstrates_only_among_sparse_states(size, is_told):
    rng, every = np.random.default_rng(0), np.arange(2000)
    data = one_step_each(rng.uniform(size=(2000, size)), every % 2, rng.normal(size=2000))
    transitions = Transitions.of(data, data.observations)
    focus, follows_best = decided_focus(data, transitions, every, rng.normal(size=2000), None, rng)
    assert not follows_best
    assert (focus.groups is not None) == is_told


def test_the_backup_takes_the_best_reachable_successor():
    """Nobody left the first state for the goal, but the second state's step can be reached from it."""
    data = data_of([np.array([[0.0], [-1.0]]), np.array([[1.0], [2.0]])], [0, 1], terminated=True)
    transitions = Transitions.of(data, data.observations)
    with seeded(0):
        logged, stitched = (
            fit_values(transitions, 0.9, steps=300, choices=choices)(transitions.states)[:, 0]
            for choices in (None, np.array([[0, 1], [1, 1]]))
        )
    assert logged == pytest.approx([0, 1], abs=0.02)
    assert stitched == pytest.approx([1, 1], abs=0.02)
