"""A user's frozen network as the encoder."""

import sys
from pathlib import Path

import numpy as np
import pytest

from af_agents import AgentError, load_agent, make_agent
from af_agents.encoders.encode import EncoderSettings, encoded
from af_agents.training.context import TrainingOptions
from af_bench import evaluate
from af_bench.evaluation.testbed import open_testbed
from af_bench.running.recipe import Recipe
from helpers import REPOSITORY, fitted, samples_of, share_explained

CLIPS, STATES = "af/momentum-maze-pixels/diverse-1500steps-v0", "af/point-maze/diverse-1000steps-v0"
SOURCE = """
import torch
from torch import nn

def pooled():
    return nn.Sequential(nn.Conv2d(3, 4, 1), nn.Dropout(), nn.AdaptiveAvgPool2d({side}))

def dense():
    return nn.Linear(2, 8)

def no_module():
    return lambda frames: frames

def one_row():
    return nn.Flatten(0)

def broken():
    return nn.Threshold(2, torch.nan)
"""


@pytest.fixture(autouse=True)
def write_networks(tmp_path, monkeypatch):
    def write(side=12):
        (tmp_path / "my_networks.py").write_text(SOURCE.format(side=side))
        sys.modules.pop("my_networks", None)

    write()
    monkeypatch.syspath_prepend(tmp_path)
    yield write
    sys.modules.pop("my_networks", None)


def test_its_features_show_the_ball_and_acting_sees_what_training_saw():
    testbed = open_testbed(CLIPS)
    encoder, latents = encoded(testbed.data, EncoderSettings(encoder="my_networks:pooled"), 100)
    assert share_explained(latents, testbed.positions[:, :2]) > 0.8
    assert encoder(testbed.data.observations[::97]) == pytest.approx(latents[::97], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "dataset", "network"),
    [("bc", CLIPS, "my_networks:pooled"), ("afscq", STATES, "my_networks:dense")],
)
def test_a_checkpoint_imports_the_network_only_when_it_is_named_again(name, dataset, network):
    testbed = open_testbed(dataset)
    agent = fitted(name, testbed, encoder=network, **({"policy_steps": 20} if name == "bc" else {}))
    agent.save("agent.safetensors")
    del sys.modules["my_networks"]
    with pytest.raises(AgentError, match="Name that network again"):
        load_agent("agent.safetensors")
    assert "my_networks" not in sys.modules
    loaded = load_agent("agent.safetensors", encoder=network)
    for observation in testbed.data.observations[:300:30]:
        assert np.array_equal(loaded.act(observation), agent.act(observation))


def test_a_run_declares_the_weights_as_outside_data():
    settings = {"encoder": "my_networks:dense", "policy_steps": 4}
    result = evaluate("bc", STATES, seeds=[100], settings=settings, pictures=False)
    assert "my_networks:dense" in result["outside_data"]


def test_nothing_is_reused_after_the_network_has_changed(write_networks):
    data, name, found = open_testbed(CLIPS).data, "my_networks:pooled", []
    for side in (12, 12, 4):
        write_networks(side)
        with (options := TrainingOptions(encoders=Path("cache"))).applied():
            encoded(data, EncoderSettings(encoder=name), 100)
        found.append((bool(options.seconds_saved), Recipe("bc", {"encoder": name}).traits().source_sha256))
    assert [reused for reused, _ in found] == [False, True, False]
    assert found[0][1] == found[1][1] != found[2][1]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("my_networks:missing", "Cannot import the encoder"),
        ("no_such_module:net", "Cannot import the encoder"),
        ("my_networks:no_module", "must return a torch module"),
        ("my_networks:one_row", "a row for each"),
        ("my_networks:broken", "not finite"),
        ("dinov2", "package.module:function"),
    ],
)
def test_a_bad_encoder_is_explained(name, message):
    with pytest.raises(AgentError, match=message):
        encoded(open_testbed(CLIPS).data, make_agent("bc", encoder=name).settings, 100)


@pytest.mark.slow
def test_the_dinov2_example_finds_the_ball(monkeypatch):
    Path("dinov2.py").write_text(*samples_of(REPOSITORY / "docs/how-to/pretrained-encoder.md"))
    monkeypatch.syspath_prepend(Path.cwd())
    testbed = open_testbed("af/point-maze-pixels/diverse-600steps-v0")
    agent = fitted("bco-best", testbed, 100, encoder="dinov2:encoder", policy_steps=20)
    latents = agent.fitted.encoder(testbed.data.observations[::2])
    assert share_explained(latents, testbed.positions[::2]) > 0.8
    assert testbed.env.action_space.contains(agent.act(testbed.data.observations[0]))
