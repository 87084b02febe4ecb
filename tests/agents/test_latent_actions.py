"""What makes `lapo` and `laom` those methods."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

from af_agents import AgentError, UnusedSettingWarning, load_agent, make_agent
from af_agents.algorithms.laom import LAOMSettings, SupervisedModel
from af_agents.algorithms.lapo import LAPOSettings, QuantisedModel
from af_agents.common.transitions import actions_of, label_folds
from af_agents.dynamics.quantiser import VectorQuantiser
from af_agents.encoders.end_to_end import Observer
from af_agents.encoders.frame_stacks import history
from af_agents.encoders.keypoints import KeypointReader
from af_agents.encoders.redrawing import _palette
from af_agents.model_free import latent_decoder
from af_agents.model_free.paper_size.laom import steps_ahead, warped
from af_agents.training.context import seeded
from af_datasets.types import Grounding, Labels
from helpers import data_of

BOX = gym.spaces.Box(-1, 1, (2,))
FEW_STEPS = {"focus": 0, "model_steps": 5, "policy_steps": 5, "inverse_steps": 5}


def walks(episodes=10, steps=4, side=None):
    """A point's random walks and their actions, as states or as frames."""
    rng = np.random.default_rng(100)
    actions = rng.integers(-1, 2, (episodes, steps, 2))
    places = 8 + np.concatenate([rng.integers(-3, 3, (episodes, 1, 2)), actions], axis=1).cumsum(axis=1)
    data = data_of(list(places))
    if side:
        frames = np.zeros((len(data.observations), side, side, 3), dtype=np.uint8)
        frames[np.arange(len(frames)), *places.reshape(-1, 2).T] = 255
        data = replace(data, observations=frames)
    return data, actions.reshape(-1, 2).astype(np.float32)


def fit(name, data, actions, space=BOX, **settings):
    agent = make_agent(name, **FEW_STEPS | settings)
    agent.fit(data, Grounding(space, Labels(data, np.arange(len(actions)), actions)), 100)
    return agent


def observed_frames(rng):
    data, actions = walks(side=16)
    reader = KeypointReader(data, 4, rng, deep=True)
    encoder = reader.frozen(3)
    latents = encoder.joined(encoder.points(data.newest_frames)[history(data)])
    return Observer(data, encoder, latents), reader, Labels(data, np.arange(len(data)), actions)


def test_a_code_moves_to_the_latents_that_chose_it_and_an_unused_one_stays():
    codes = torch.tensor([[[0.0, 0.0], [1.0, 1.0]], [[0.0, 0.0], [-1.0, 0.0]]])
    quantiser = VectorQuantiser(codes, commitment=0.5, rate=0.1)
    latents = torch.tensor([[0.8, 1.0, -0.4, 0.0]], requires_grad=True)
    chosen, loss = quantiser(latents)
    assert chosen[0].tolist() == pytest.approx([1, 1, 0, 0])
    assert loss.item() == pytest.approx(0.5 * (0.2**2 + 0.4**2) / 4)
    assert torch.autograd.grad(chosen.sum(), latents)[0].tolist() == [[1] * 4]
    assert quantiser.codes.flatten().tolist() == pytest.approx([0, 0, 0.8, 1, -0.4, 0, -1, 0])


def test_a_rare_colour_gets_a_keypoint():
    with seeded(100):
        pixels = torch.eye(3).repeat_interleave(torch.tensor([980, 10, 10]), dim=0)
        assert sorted(_palette(pixels, 3).argmax(dim=1).tolist()) == [0, 1, 2]


def test_lapos_latent_actions_see_no_label():
    data, actions = walks()
    first, second = (fit("lapo", data, labels[:9]).latent_actions() for labels in (actions, -actions))
    assert np.array_equal(first, second)


def test_lapo_sees_one_earlier_frame_of_the_same_episode():
    with seeded(100) as rng:
        observer = observed_frames(rng)[0]
        model, rows = QuantisedModel(observer, LAPOSettings()), np.arange(3, 8)
        before = model.infer(rows)
        observer._latents[[4, 5]] += torch.tensor([[1.0], [0.0]])  # the first episode's last frame
        assert (model.infer(rows) != before).any(dim=1).tolist() == [True, True, False, False, False]
        before = model.infer(rows)
        observer._latents[5] += 1
        assert (model.infer(rows) != before).any(dim=1).tolist() == [False, True, True, True, False]


def test_laom_chooses_its_decoder_on_labels_that_its_latent_actions_never_saw(monkeypatch):
    data, actions = walks()
    (held_out,) = label_folds(Labels(data, np.arange(len(data)), actions), True)
    tested = []

    def cross_validate(inputs, wanted, folds, *_):
        tested.extend(folds)
        return "ridge", 0.0

    monkeypatch.setattr(latent_decoder, "cross_validate", cross_validate)
    plain, without_held_out, without_others = (
        fit("laom", data, np.where(flipped[:, None], -actions, actions), supervision=1).latent_actions()
        for flipped in (np.zeros_like(held_out), held_out, ~held_out)
    )
    assert np.array_equal(plain, without_held_out)
    assert not np.array_equal(plain, without_others)
    assert tested
    assert all(np.array_equal(fold, held_out) for fold in tested)


def test_laoms_forward_model_trains_the_encoder_through_the_latent_action_alone():
    with seeded(100) as rng:
        observer, reader, labels = observed_frames(rng)
        model = SupervisedModel(observer, labels, actions_of(BOX), LAOMSettings(supervision=0))
        model.train_through(reader)

        def reaches_the_encoder():
            return any(part.any() for part in torch.autograd.grad(model.loss(), list(reader.parameters())))

        assert reaches_the_encoder()
        torch.nn.init.zeros_(model.inverse[-1].weight)
        assert not reaches_the_encoder()


def test_laom_looks_ahead_within_the_episode():
    data, transitions = walks()[0], np.arange(40).repeat(20)
    with seeded(100):
        ahead = steps_ahead(data, transitions, 3)
    assert set(ahead) == {1, 2, 3}
    assert (ahead <= 4 - transitions % 4).all()


def test_a_warp_repeats_the_edges_and_sometimes_changes_nothing():
    with seeded(100):
        assert torch.allclose(warped(torch.ones(16, 1, 64, 64)), torch.ones(()))
        images = torch.rand(32, 1, 64, 64)
        assert 0 < ((warped(images) - images).abs().amax(dim=(1, 2, 3)) < 1e-3).sum() < 16


def test_discrete_actions_are_decoded_by_cross_entropy():
    """Least squares would give the probabilities themselves, and cross-entropy gives their logarithms."""
    data = data_of([np.zeros((2, 1))] * 8)
    actions = np.array([0] * 6 + [1] * 2)
    agent = fit("lapo", data, actions, gym.spaces.Discrete(2), inverse_steps=150, visit_counter=False)
    logits = agent.state.learned.policy.decoder(agent.latent_actions()[:1])[0]
    assert logits[0] - logits[1] == pytest.approx(np.log(3), abs=0.05)


def pooling():
    return torch.nn.AvgPool2d(4)


@pytest.mark.parametrize("name", ["lapo", "laom"])
def test_a_frozen_network_of_ones_own_is_the_encoder(name):
    data, actions = walks(side=16)
    encoder = f"{__name__}:pooling"
    agent = fit(name, data, actions[:9], encoder=encoder)
    assert encoder in agent.outside_data
    agent.save("agent")
    assert np.array_equal(
        load_agent("agent", encoder=encoder).act(data.observations[0]), agent.act(data.observations[0])
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder": "inverse"}, "without labels"),
        ({"size": "paper", "encoder": "palette"}, "Leave `encoder` out"),
        ({"size": "paper"}, "reads frames"),
        ({"size": "large"}, "'small' or 'paper'"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(AgentError, match=message):
        fit("lapo", *walks(), **settings)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "discrete"), [("lapo", True), ("laom", False)])
def test_the_papers_size_trains_acts_saves_and_loads(name, discrete):
    data, actions = walks(episodes=2, steps=2, side=16)
    space, labels = (gym.spaces.Discrete(2), np.array([0, 1])) if discrete else (BOX, actions[:2])
    with pytest.warns(UnusedSettingWarning, match="width"):
        agent = fit(
            name, data, labels, space, size="paper", batch_size=2, model_steps=2, policy_steps=1, width=8
        )
    assert len(agent.latent_actions()) == len(data)
    action = agent.act(data.observations[0])
    assert space.contains(action)
    agent.save("agent")
    assert np.array_equal(load_agent("agent").act(data.observations[0]), action)
