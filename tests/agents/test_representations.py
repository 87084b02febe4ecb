import numpy as np
import pytest

from af_agents import AgentError
from af_agents.encoders.colour_centroids import palette_of
from af_agents.encoders.encode import EncoderSettings, encoded
from af_bench.evaluation.testbed import open_testbed
from af_datasets import load_arrays

CLIPS = "af/momentum-maze-pixels/diverse-1500steps-v0"


def share_explained(latents, wanted):
    inputs = np.column_stack([latents, np.ones(len(latents))])
    return (
        1
        - (wanted - inputs @ np.linalg.lstsq(inputs, wanted)[0]).var(axis=0).sum() / wanted.var(axis=0).sum()
    )


@pytest.mark.parametrize(
    "kind", ["palette", "contrastive", "forward", "autoencoder", "bisimulation", "recurrent"]
)
def test_each_encoder_finds_the_ball_and_acts_as_it_was_trained(kind):
    testbed = open_testbed(CLIPS)
    encoder, latents = encoded(testbed.data, EncoderSettings(encoder=kind, encoder_steps=60), seed=100)
    assert share_explained(latents, testbed.positions[:, :2]) > 0.8
    rows = np.arange(0, len(latents), 37)
    assert encoder(testbed.data.observations[rows]) == pytest.approx(latents[rows], abs=1e-3)


@pytest.mark.parametrize(("frames", "least", "most"), [(1, 0, 0.3), (3, 0.8, 1)])
def test_only_a_clip_shows_the_velocity(frames, least, most):
    testbed = open_testbed(CLIPS)
    latents = encoded(testbed.data, EncoderSettings(frames=frames), seed=100)[1]
    assert least < share_explained(latents, testbed.positions[:, 2:]) < most


def test_distractors_have_no_palette():
    data = load_arrays("af/point-maze-pixels/distracted-300steps-v0")
    assert palette_of(data) is None
    with pytest.raises(AgentError, match="flat colours"):
        encoded(data, EncoderSettings(encoder="palette"), seed=0)
