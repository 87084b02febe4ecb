"""The native vector environment, against Gymnasium's own loop over single ones."""

import gymnasium as gym
import numpy as np
import pytest

import af_envs
from af_envs.tabular.vector import TabularVectorEnv

NATIVE = [env_id for env_id in af_envs.env_ids() if gym.spec(env_id).vector_entry_point]


@pytest.mark.parametrize(
    "env_id", ["AF/GridStitch-v0", "AF/ForkChoice-v0", "AF/HiddenActuator-v0", "AF/TheoremChoice-v0"]
)
def test_a_deterministic_world_matches_step_for_step_through_its_autoresets(env_id):
    native, looped = gym.make_vec(env_id, 16), gym.make_vec(env_id, 16, vectorization_mode="sync")
    assert isinstance(native, TabularVectorEnv)
    assert (native.observation_space, native.action_space) == (looped.observation_space, looped.action_space)
    assert native.metadata["autoreset_mode"] == looped.metadata["autoreset_mode"]
    assert np.array_equal(native.reset(seed=0)[0], looped.reset(seed=0)[0])
    native.action_space.seed(0)
    for step in range(200):
        actions = native.action_space.sample()
        (*ours, our_info), (*theirs, their_info) = native.step(actions), looped.step(actions)
        for own, other in zip(ours, theirs, strict=True):
            assert own.dtype == other.dtype
            assert np.array_equal(own, other)
        assert all(np.array_equal(our_info[key], value) for key, value in their_info.items())
        if step == 100:
            resets = [
                envs.reset(options={"reset_mask": np.arange(16) % 2 == 0})[0] for envs in (native, looped)
            ]
            assert np.array_equal(*resets)


@pytest.mark.parametrize("env_id", NATIVE)
def test_random_play_earns_the_exact_expected_return(env_id):
    envs, single = gym.make_vec(env_id, 20_000), gym.make(env_id)
    envs.reset(seed=0)
    rng, playing, returns = np.random.default_rng(1), np.ones(20_000, dtype=bool), np.zeros(20_000)
    while playing.any():
        _, rewards, terminated, truncated, _ = envs.step(rng.integers(single.action_space.n, size=20_000))
        returns += playing * rewards
        playing &= ~(terminated | truncated)
    expected = single.unwrapped.reference_returns(single.spec.max_episode_steps)[0]
    assert returns.mean() == pytest.approx(expected, abs=4 * returns.std() / np.sqrt(20_000))


def test_a_seed_fixes_the_slips_and_each_copy_has_its_own():
    def walk(seed):
        envs = gym.make_vec("AF/GridSlip-v0", 50, render_mode="rgb_array")
        envs.reset(seed=seed)
        places = [envs.step(np.ones(50, dtype=int))[0] for _ in range(3)][-1]
        assert len({frame.tobytes() for frame in envs.render()}) == len(np.unique(places, axis=0)) > 1
        return places

    assert np.array_equal(walk(0), walk(0))
    assert not np.array_equal(walk(0), walk(1))


@pytest.mark.parametrize("actions", [[0, 4], [0, -1], [0], [0.5, 1]])
def test_bad_actions_are_refused(actions):
    envs = gym.make_vec("AF/GridSlip-v0", 2)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="2 integers"):
        envs.step(actions)
