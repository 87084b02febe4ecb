"""The inverse models, and the labels on which they are chosen."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from af_agents import load_agent, make_agent
from af_agents.common.transitions import BoxActions, Transitions, label_folds, split_for_encoder
from af_agents.dynamics.inverse_model import (
    InverseSettings,
    PseudoLabels,
    PseudoLabelSettings,
    cross_validate,
)
from af_agents.encoders.encode import EncoderSettings, encoded, may_see_labels
from af_agents.training.context import seeded
from af_agents.training.gaussian_process import GaussianProcess, _negative_log_likelihood
from af_bench.evaluation.testbed import open_testbed
from af_bench.running.grounding import grounding_for
from af_datasets import Grounding, Labels
from helpers import data_of

BOX = BoxActions(-np.ones(1), np.ones(1))


def test_a_gaussian_process_learns_a_map_that_changes_from_place_to_place():
    """The first input turns the second's sign, and the other eight mean nothing."""
    with seeded(0) as rng:
        inputs = rng.uniform(-1, 1, (560, 10))
        wanted = np.sin(2 * inputs[:, :1]) * inputs[:, 1:2]
        model = GaussianProcess.fit("model", inputs[:60], wanted[:60])
    assert np.square(model(inputs[60:]) - wanted[60:]).mean() < 0.02 * wanted.var()
    on_tensors = model.differentiable()(torch.tensor(inputs).float())
    assert on_tensors.numpy() == pytest.approx(model(inputs), abs=1e-3)


@given(seed=st.integers(0, 99))
def test_the_written_out_gradient_is_that_of_the_gaussian_density(seed):
    rng = np.random.default_rng(seed)
    factor, y = (
        torch.tensor(rng.normal(size=(5, 5)), requires_grad=True),
        torch.tensor(rng.normal(size=(5, 2))),
    )
    covariance = factor @ factor.T + torch.eye(5)
    exact = -torch.distributions.MultivariateNormal(torch.zeros(5), covariance).log_prob(y.T).sum()
    ours = _negative_log_likelihood(covariance, y)
    assert ours.item() == pytest.approx(exact.item() - 5 * np.log(2 * np.pi))
    gradients = [torch.autograd.grad(loss, factor, retain_graph=True)[0] for loss in (ours, exact)]
    assert torch.allclose(*gradients)


def test_cross_validation_picks_the_form_that_predicts_held_out_labels():
    def chosen(wanted, *forms):
        folds = [np.arange(len(wanted)) % 5 == 0]
        return cross_validate(inputs[: len(wanted)], wanted, folds, BOX, InverseSettings(), *forms)

    with seeded(0) as rng:
        inputs = rng.uniform(-1, 1, (500, 4))
        assert chosen(inputs[:50, :1] * inputs[:50, 1:2]) == ("gaussian-process", pytest.approx(1, abs=0.02))
        assert chosen(np.abs(inputs[:, :1]), ("ridge", "network")) == ("network", pytest.approx(1, abs=0.02))
        assert chosen(inputs[:20, :1] / 2, ("network", "ridge")) == ("ridge", pytest.approx(1, abs=0.02))
        assert chosen(rng.uniform(-1, 1, (500, 1)), ("ridge",))[1] < 0.2


@given(episodes=st.integers(1, 30), count=st.integers(1, 200), seed=st.integers(0, 9))
def test_folds_keep_episodes_together_and_an_encoder_leaves_out_the_one_that_is_tested(episodes, count, seed):
    data = data_of(list(np.zeros((episodes, 201, 1))))
    labels = Labels(
        data, np.sort(np.random.default_rng(seed).permutation(len(data))[:count]), np.zeros(count)
    )
    folds, (training, held_out) = label_folds(labels), split_for_encoder(labels)
    assert bool(folds) == (count >= 10)
    assert len(training) + len(held_out) == count
    assert all(0 < fold.sum() < count for fold in folds)
    owners = data.episode_ids[labels.transitions]
    if len(set(owners)) >= 5:
        assert all(set(owners[fold]).isdisjoint(owners[~fold]) for fold in folds)
    for fold in label_folds(labels, encoder_saw_labels=True):
        assert set(labels.transitions[fold]).isdisjoint(training.transitions)


@pytest.mark.parametrize("kind", ["inverse", "augmented"])
def test_no_encoder_trains_on_the_labels_that_choose_the_inverse_model(kind):
    testbed = open_testbed("af/point-maze-pixels/distracted-300steps-v0")
    data, labels, settings = (
        testbed.data,
        grounding_for(testbed, 30, 0, 100).labels,
        EncoderSettings(encoder=kind, encoder_steps=3),
    )
    (tested,) = label_folds(labels, may_see_labels(data, settings))

    def latents(flipped):
        changed = replace(labels, actions=np.where(flipped[:, None], -labels.actions, labels.actions))
        return encoded(data, settings, 100, Grounding(testbed.env.action_space, changed))[1]

    plain = latents(np.zeros(30, dtype=bool))
    assert np.array_equal(latents(tested), plain)
    assert not np.array_equal(latents(~tested), plain)


def test_where_a_move_hides_the_action_the_demonstrator_names_it():
    """Nothing moves. One demonstrator always pushes left, and the other right."""
    with seeded(0) as rng:
        data = data_of(list(rng.normal(size=(40, 1, 2)).repeat(6, axis=1)))
        data = replace(data, demonstrator_ids=data.episode_ids % 2, has_rewards=False)
        actions, known = data.demonstrator_ids[:, None] - 0.5, np.arange(0, 100, 2)
        transitions, settings = (
            Transitions.of(data, data.observations),
            PseudoLabelSettings(inverse_form="ridge"),
        )
        inferred = PseudoLabels.fit(transitions, Labels(data, known, actions[known]), BOX, settings, False)
    assert inferred.actions == pytest.approx(actions, abs=0.05)


@pytest.mark.parametrize(("count", "by_process"), [(60, True), (20, False)])
def test_bc_labels_takes_a_gaussian_process_only_on_evidence(count, by_process, tmp_path):
    """One of twenty coordinates matters, which a network cannot find out from so few labels."""
    states = np.random.default_rng(0).uniform(-1, 1, (count, 2, 20))
    data, agent = data_of(list(states), np.ones(count)), make_agent("bc-labels", policy_steps=200)
    labels = Labels(data, np.arange(count), states[:, 0, :1] / 2)
    agent.fit(data, Grounding(gym.spaces.Box(-1, 1, (1,)), labels), seed=0)
    agent.save(tmp_path / "agent.safetensors")
    loaded = load_agent(tmp_path / "agent.safetensors")
    assert isinstance(loaded.fitted.learned.policy.network, GaussianProcess) == by_process
    errors = [loaded.act(state)[0] - state[0] / 2 for state in states[:, 1]]
    assert (np.abs(errors).max() < 0.02) == by_process
