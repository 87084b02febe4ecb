import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import af_envs  # noqa: F401


def world(**options):
    return gym.make("AF/Rover-v0", **options).unwrapped


def velocity_after(env, x, action):
    state = env.state_near(np.array([x, 1.5]), np.random.default_rng(0))
    state[3] = 0  # heading east
    env.set_state(state)
    return env.step(np.array(action))[0][[4, 6]]


def test_plain_ground_passes_the_wheels_on_and_no_two_terrains_do_alike():
    env = world(map=["S" + "." * 8 + "G", "..1234567.", "." * 10])
    assert np.sign(velocity_after(env, 1.5, [1, 1]).round(3)).tolist() == [1, 0]
    assert np.sign(velocity_after(env, 1.5, [-1, 1]).round(3)).tolist() == [0, 1]
    effects = {
        tuple(np.sign([velocity_after(env, x + 0.5, action) for action in np.eye(2)]).ravel())
        for x in range(1, 9)
    }
    assert len(effects) == 8


@settings(max_examples=8)
@given(size=st.integers(2, 4), terrains=st.integers(1, 8), seed=st.integers(0, 2**32 - 1))
def test_the_expert_finishes_every_layout_and_a_copy_of_its_map_is_the_same_world(size, terrains, seed):
    env = world(size=size, terrains=terrains, layout_seed=seed)
    copy = world(map=env.map, layout_seed=seed)
    env.reference_episodes = copy.reference_episodes = 2
    returns = env.reference_returns(200)
    assert returns[0] < 0.3 < 0.7 < returns[1] < 1
    assert copy.reference_returns(200) == returns


def test_the_observation_names_the_terrain_underneath():
    env = world(map="S5G")
    env.set_state(env.state_near(np.array([1.5, 0.5]), np.random.default_rng(0)))
    assert env.state_observation()[7:].tolist() == np.eye(8)[5].tolist()


def test_the_rover_is_too_wide_to_reach_a_goal_behind_walls_that_touch_at_a_corner():
    env = world(map=["...", "S#.", "#G."])
    state = env.state_near(np.array([0.5, 1.5]), np.random.default_rng(0))
    state[3] = -np.pi / 4  # heading for the goal
    env.set_state(state)
    assert not any(env.step(np.ones(2))[2] for _ in range(10))


@pytest.mark.parametrize("option", [{"size": 1}, {"terrains": 9}, {"layout_seed": 0.5}])
def test_a_bad_dial_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        world(**option)
