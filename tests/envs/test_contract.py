"""What every registered environment must do."""

import pickle
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3

import af_envs
from helpers import slow_except

every_environment = pytest.mark.parametrize("env_id", af_envs.env_ids())
# Discrete and continuous actions, from state and from frames.
KINDS = "AF/GridSlip-v0", "AF/GridSlipPixels-v0", "AF/Hopper-v0", "AF/PointMazePixels-v0"
one_of_each_kind = pytest.mark.parametrize("env_id", slow_except(af_envs.env_ids(), *KINDS))


def actions_for(env, count=12):
    env.action_space.seed(0)
    return [env.action_space.sample() for _ in range(count)]


def trace(env, actions):
    steps = []
    for action in actions:
        observation, reward, terminated, truncated, _ = env.step(action)
        steps.append((observation.tobytes(), reward, terminated))
        if terminated or truncated:
            break
    return steps


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")  # Pusher's actions are Gymnasium's own
@pytest.mark.filterwarnings("error")
@every_environment
def test_passes_both_checkers_in_silence(env_id, capfd):
    with gym.make(env_id, render_mode="rgb_array") as env:
        check_env(env.unwrapped)
        check_env_for_sb3(env.unwrapped)
        assert env.unwrapped.render().std() > 5
    assert capfd.readouterr() == ("", "")
    assert not list(Path().iterdir())


@every_environment
def test_a_seed_fixes_the_episode_even_through_the_spec(env_id):
    with gym.make(env_id) as first, gym.make(EnvSpec.from_json(first.spec.to_json())) as second:
        second.reset(seed=9)
        trace(second, actions_for(second))
        assert np.array_equal(first.reset(seed=3)[0], second.reset(seed=3)[0])
        assert trace(first, actions_for(first)) == trace(second, actions_for(first))


@every_environment
def test_a_pickled_copy_goes_on_from_where_it_was(env_id):
    with gym.make(env_id) as env:
        env.reset(seed=1)
        actions = actions_for(env)
        env.step(actions[0])
        with pickle.loads(pickle.dumps(env)) as copy:
            assert trace(copy, actions) == trace(env, actions)


@every_environment
def test_a_restored_state_has_the_same_future(env_id):
    with gym.make(env_id) as wrapped, gym.make(env_id) as other:
        env, actions = wrapped.unwrapped, actions_for(wrapped)
        env.reset(seed=1)
        trace(env, actions[:5])
        saved, seen = env.get_state(), env.observe()
        other.reset(seed=2)
        other.unwrapped.set_state(saved)
        assert np.array_equal(other.unwrapped.observe(), seen)
        env.np_random, other.unwrapped.np_random = np.random.default_rng(0), np.random.default_rng(0)
        assert trace(env, actions) == trace(other.unwrapped, actions)
        with pytest.raises(ValueError, match="not a state"):
            env.set_state(np.zeros(99))


@pytest.mark.parametrize("mode", ["sync", "async"])
@one_of_each_kind
def test_vector_copies_match_single_ones(env_id, mode):
    # The single one draws first: a worker forked after that must still work.
    with gym.make(env_id) as env:
        env.reset(seed=6)
        action = actions_for(env)[0]
        expected = env.step(action)[0]
        with closing(gym.make_vec(env_id, 2, vectorization_mode=mode)) as copies:
            copies.reset(seed=5)
            assert np.array_equal(copies.step(np.array([action, action]))[0][1], expected)


@one_of_each_kind
def test_ppo_trains_on_it(env_id):
    with gym.make(env_id) as env:
        policy = "CnnPolicy" if env.unwrapped.pixels else "MlpPolicy"
        model = PPO(policy, env, n_steps=8, batch_size=8, n_epochs=1, seed=0, device="cpu")
        before = model.policy.parameters_to_vector()
        after = model.learn(8).policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert not np.array_equal(before, after)


@every_environment
def test_a_malformed_action_is_refused(env_id):
    with gym.make(env_id) as env:
        env.reset(seed=0)
        with pytest.raises(ValueError, match="action"):
            env.unwrapped.step(np.full(env.action_space.shape, np.nan))
