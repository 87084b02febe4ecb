"""`af_envs.make_vec` gives what Gymnasium's loop over single environments gives."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from hypothesis import given, settings
from hypothesis import strategies as st

import af_envs
from af_envs.batch.env import BatchEnv
from af_envs.batch.rules import RULES
from af_envs.tabular.vector import TabularVectorEnv
from helpers import python

NAMES = [world.__name__ for world in RULES]
NEAR_GOAL = {"map": ["S.G", ".#."]}


def pair(name, copies, threads=2, **options):
    ours = af_envs.make_vec(f"af_envs:AF/{name}-v0", copies, threads=threads, **options)
    assert isinstance(ours, BatchEnv)
    return ours, gym.make_vec(f"AF/{name}-v0", copies, vectorization_mode="sync", **options)


def assert_same(ours, theirs):
    """Of what reset or step returns."""
    assert ours[-1].keys() == theirs[-1].keys()
    infos = [(value, theirs[-1][name]) for name, value in ours[-1].items()]
    for mine, other in [*zip(ours[:-1], theirs[:-1], strict=True), *infos]:
        np.testing.assert_array_equal(mine, other, strict=True)


def play(ours, theirs, steps, rng):
    """With actions beyond their bounds too. Everything is compared at the end, so no array may be reused."""
    batches = rng.uniform(-1.3, 1.3, (steps, *ours.action_space.shape)) * ours.action_space.high
    results = [(ours.step(actions), theirs.step(actions)) for actions in batches.astype(np.float32)]
    for both in results:
        assert_same(*both)
    return np.array([mine[2:4] for mine, _ in results]).any(axis=(0, 2))


@pytest.mark.parametrize(
    ("name", "options"),
    [*((name, {}) for name in NAMES), ("PointMaze", NEAR_GOAL), ("MomentumMaze", NEAR_GOAL)],
)
def test_it_matches_single_environments_through_autoresets(name, options):
    ours, theirs = pair(name, 4, max_episode_steps=30, **options)
    for attribute in ("observation_space", "action_space", "single_observation_space", "single_action_space"):
        assert getattr(ours, attribute) == getattr(theirs, attribute)
    assert ours.metadata == theirs.metadata | {"render_modes": ["rgb_array"]}
    assert_same(ours.reset(seed=3), theirs.reset(seed=3))
    terminated, truncated = play(ours, theirs, 100, np.random.default_rng(0))
    assert terminated if options or name in ("Hopper", "Walker2d") else truncated


@pytest.mark.parametrize("name", ["Reacher", "Pusher"])
def test_it_matches_where_the_expert_succeeds(name):
    ours, theirs = pair(name, 2)
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    experts = [env.unwrapped.demonstrators()["expert"] for env in theirs.envs]
    rng, succeeded = np.random.default_rng(0), False
    for _ in range(ours.spec.max_episode_steps + 2):
        actions = np.array([expert.act(None, rng) for expert in experts])
        assert_same(step := ours.step(actions), theirs.step(actions))
        succeeded |= np.any(step[-1].get("is_success"))
    assert succeeded


SEEDS = st.none() | st.integers(0, 99) | st.lists(st.none() | st.integers(0, 99), min_size=3, max_size=3)
MASKS = st.lists(st.booleans(), min_size=3, max_size=3).filter(any)


@settings(max_examples=15)
@given(
    name=st.sampled_from(["Reacher", "MomentumMaze"]),
    horizon=st.sampled_from([-1, 1, 2, 5]),
    threads=st.integers(1, 4),
    rounds=st.lists(st.tuples(st.integers(1, 7), SEEDS, MASKS), min_size=1, max_size=4),
)
def test_it_matches_through_any_resets(name, horizon, threads, rounds):
    ours, theirs = pair(name, 3, threads, max_episode_steps=horizon)
    rng = np.random.default_rng(0)
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    for steps, seed, mask in rounds:
        assert_same(
            *(envs.reset(seed=seed, options={"reset_mask": np.array(mask)}) for envs in (ours, theirs))
        )
        play(ours, theirs, steps, rng)


@pytest.mark.parametrize("name", ["HalfCheetah", "PointMaze"])
def test_it_draws_each_copy_and_is_not_disturbed_by_that(name):
    ours, theirs = pair(name, 2, render_mode="rgb_array", max_episode_steps=3)
    with closing(ours), closing(theirs):
        assert_same(ours.reset(seed=0), theirs.reset(seed=0))
        for _ in range(2):
            play(ours, theirs, 3, np.random.default_rng(0))
            assert np.array_equal(ours.render(), theirs.render())


@pytest.mark.parametrize(
    ("env_id", "options", "form"),
    [
        ("AF/GridSlip-v0", {}, TabularVectorEnv),
        ("AF/GridSlip-v0", {"wrappers": [gym.wrappers.RecordEpisodeStatistics]}, SyncVectorEnv),
        ("AF/GridSlipPixels-v0", {}, SyncVectorEnv),
        ("AF/Swirl-v0", {}, SyncVectorEnv),
        ("AF/DecoyMaze-v0", {}, SyncVectorEnv),
        ("AF/PointMaze-v0", {"pixels": True}, SyncVectorEnv),
        ("AF/PointMaze-v0", {"vectorization_mode": "sync"}, SyncVectorEnv),
        ("AF/Reacher-v0", {"ghosts": 1}, BatchEnv),
        ("AF/Reacher-v0", {"ghosts": 1, "render_mode": "rgb_array"}, SyncVectorEnv),
    ],
)
def test_each_environment_gets_its_form(env_id, options, form):
    with closing(af_envs.make_vec(env_id, 2, **options)) as envs:
        assert type(envs) is form
        assert envs.num_envs == 2


def test_misuse_is_refused():
    for bad in ({"num_envs": 0}, {"num_envs": 2.0}, {"threads": 0}):
        with pytest.raises(ValueError, match=next(iter(bad))):
            af_envs.make_vec("AF/PointMaze-v0", **bad)
    envs = af_envs.make_vec("AF/PointMaze-v0", 2, max_episode_steps=1)
    with pytest.raises(gym.error.ResetNeeded):
        envs.step(np.zeros((2, 2)))
    with pytest.raises(gym.error.ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(ValueError, match="seed"):
        envs.reset(seed=[1, 2, 3])
    with pytest.raises(ValueError, match="reset_mask"):
        envs.reset(options={"reset_mask": np.array([0, 1])})
    with pytest.warns(UserWarning, match="'goal'"):
        envs.reset(seed=0, options={"goal": (1, 1)})
    with pytest.raises(ValueError, match="shape"):
        envs.step(np.zeros(2))
    with pytest.raises(ValueError, match="copy 1"):
        envs.step([[0, 0], [0, np.nan]])
    assert envs.step(np.zeros((2, 2)))[3].all()
    assert np.isfinite(envs.step(np.full((2, 2), np.nan))[0]).all()  # a restart ignores the action
    envs.close()
    envs.close()


def test_nothing_heavy_is_imported_before_it_is_needed():
    code = """
        import sys, af_envs
        assert not {"mujoco", "scipy", "matplotlib", "loky"} & set(sys.modules)
        af_envs.make_vec("AF/GridSlip-v0", 2)
        assert not {"mujoco", "matplotlib"} & set(sys.modules)
    """
    python(code)
