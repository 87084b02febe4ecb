"""An observation that repeats the action would hand it to action-free agents."""

import numpy as np
import pytest

from importing_helpers import arrays, warnings

RNG = np.random.default_rng(0)
STATES, ACTIONS, CHOICES = RNG.normal(size=(40, 3)), RNG.normal(size=(40, 2)), RNG.integers(3, size=40)
WITH_A_CONSTANT = np.column_stack([ACTIONS[:, 0], np.ones(40)])
STARTS = np.arange(40) % 10 == 0


def previous(actions):
    return np.roll(actions, 1, axis=0) * ~STARTS[:, None]


def with_copy(copy, actions, **options):
    observations = np.column_stack([STATES[:, :1], copy, STATES[:, 1:]])
    return arrays(options, obs=observations, actions=actions, episode_starts=STARTS)


@pytest.mark.parametrize(
    ("copy", "actions"),
    [
        (ACTIONS, ACTIONS),
        (ACTIONS.round(4), ACTIONS),
        (ACTIONS[:, 1], ACTIONS),
        (WITH_A_CONSTANT, WITH_A_CONSTANT),
        (ACTIONS, np.where(np.arange(40)[:, None] % 3, ACTIONS, np.nan)),
        (previous(ACTIONS), ACTIONS),
        (np.roll(ACTIONS, 1, axis=0) * (np.arange(40) > 0)[:, None], ACTIONS),
        (CHOICES, CHOICES),
        (previous(np.eye(3)[CHOICES]), CHOICES),
    ],
    ids=[
        "same",
        "rounded",
        "part",
        "constant",
        "some known",
        "previous",
        "never reset",
        "discrete",
        "one-hot",
    ],
)
def test_a_copy_is_left_out(copy, actions):
    stored = with_copy(copy, actions)
    assert np.array_equal(stored.arrays().observations, STATES)
    assert "which repeat the action" in " ".join(stored.manifest.notes)


def test_the_note_names_the_key_and_an_option_keeps_it():
    named = {
        "data/demo_0/obs/command": ACTIONS,
        "data/demo_0/obs/tip": STATES,
        "data/demo_0/actions": ACTIONS,
    }
    assert "2 of the observation's 5 numbers, in obs/command" in " ".join(arrays(**named).manifest.notes)
    assert arrays({"keep_action_copies": True}, **named).arrays().observations.shape == (40, 5)


@pytest.mark.parametrize(
    ("similar", "actions"),
    [(np.ones(40), np.ones(40)), (ACTIONS + 0.01 * STATES[:, :2], ACTIONS), (CHOICES == 1, CHOICES)],
    ids=["constants", "a position near its target", "a cue"],
)
def test_a_state_that_only_resembles_the_action_stays(similar, actions):
    assert with_copy(similar, actions).arrays().observations.shape[1] == 3 + np.size(similar[0])


def test_a_position_that_is_the_last_action_stays_with_a_warning():
    stored = with_copy(np.where(STARTS[:, None], 0.3, previous(ACTIONS)), ACTIONS)
    assert (stored.arrays().observations.shape[1], "position controller" in warnings(stored)) == (5, True)


def test_the_environment_decides_whether_the_copy_is_observed():
    torques = ACTIONS[:, :1].clip(-2, 2)
    named = {"actions": torques, "episode_starts": STARTS}
    extra = arrays({"env": "Pendulum-v1"}, obs=np.hstack([np.tanh(STATES), torques]), **named)
    assert np.allclose(extra.arrays().observations, np.tanh(STATES))
    own = arrays({"env": "Pendulum-v1"}, obs=np.hstack([np.tanh(STATES[:, :2]), torques]), **named)
    assert "the environment observes them too" in warnings(own)
