"""Mazes with a user's map, start or goal."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

import af_datasets
import af_envs
from af_envs import palette
from af_envs.mazes.geometry import inside
from af_envs.mazes.squares import merged

MAZES = ["PointMaze", "PointMazeThin", "MomentumMaze", "DecoyMaze"]
HOOK = """
    S.#...G
    ..#.###
    ......#
"""
GRIDS = arrays(bool, st.tuples(st.integers(1, 7), st.integers(2, 7)), fill=st.nothing())


def maze(name="PointMaze", **options):
    return gym.make(f"AF/{name}-v0", **options).unwrapped


def expert_return(world, horizon=100):
    world.reference_episodes = 1
    return world.reference_returns(horizon)[1]


@pytest.mark.parametrize("name", MAZES)
def test_a_map_sets_the_space_the_start_and_the_goal(name):
    with gym.make(f"AF/{name}-v0", map=HOOK) as env:
        assert env.observation_space.high[:2].tolist() == [7, 3]
        observation = env.reset(seed=0)[0]
        assert observation in env.observation_space
        assert np.abs(observation[:2] - (0.5, 2.5)).max() <= 0.2
        for copy in (gym.make(EnvSpec.from_json(env.spec.to_json())), pickle.loads(pickle.dumps(env))):
            assert np.array_equal(copy.reset(seed=0)[0], observation)
        assert expert_return(env.unwrapped) > 0.9


@pytest.mark.parametrize("name", MAZES)
def test_the_camera_and_the_floor_plan_show_the_map(name):
    # Ten pixels to a unit, with the border of 0.4 on each side.
    with gym.make(f"AF/{name}Pixels-v0", map=HOOK, image_size=78, frame_stack=1) as env:
        frame, plan = env.reset(seed=0)[0], env.unwrapped.floor_plan()
    assert plan.extent == pytest.approx((-0.4, 7.4, -0.4, 3.4))
    walls = np.array([list(row) for row in HOOK.split()]) == "#"
    rows, columns = np.indices(walls.shape) + 0.9
    for image, scale in ((frame[20:-20], 10), (plan.image, 512 / 7.8)):
        centres = image[(rows * scale).astype(int), (columns * scale).astype(int)]
        assert np.array_equal((centres == palette.WALL).all(axis=-1), walls)
        assert name == "DecoyMaze" or tuple(centres[0, -1]) == palette.GOAL
    assert tuple(frame[29, 9]) == palette.AGENT
    assert (frame[:20] == palette.WALL).all()


@pytest.mark.parametrize(
    "options",
    [
        {"start": (10, 10), "goal": (1, 6)},
        {"start": (1, 1), "goal": (5, 0.5)},  # where the demonstrators otherwise never go
        {"start": (4.1, 2.9), "goal": np.array([1.2, 0.4]), "map": HOOK},
        {"start": [0.5, 0.5], "goal": [5, 1], "map": "...", "square_size": 2},
    ],
)
def test_start_and_goal_move(options):
    world, rng = maze(**options), np.random.default_rng(0)
    assert world.reset(seed=0)[0] == pytest.approx(options["start"])
    assert expert_return(world) > 0.7
    assert np.linalg.norm(world.state_observation() - options["goal"]) <= 0.75
    seeker = world.demonstrators()["seeker"]
    seeker.begin(rng)
    world.reset()
    assert any(world.advance(seeker.act(world.get_state(), rng)).terminated for _ in range(60))


def test_several_starts_are_drawn_from_and_any_goal_ends_the_episode():
    world = maze(map="G.S#S.G")
    assert {int(world.reset(seed=seed)[0][0]) for seed in range(10)} == {2, 4}
    world.reference_episodes = 10
    assert world.reference_returns(5)[1] > 0.98


CORNER = {"map": ["...", ".#.", "#.."], "start": (0.5, 1.5)}
# The action pushes the ball toward the goal, and against the wall.
BEHIND_A_WALL = [
    ("PointMazeThin", {"start": (2, 2.5), "goal": (2, 4.3)}, (0, 1)),
    ("PointMaze", CORNER | {"goal": (1.1, 0.7)}, (1, -1)),
    *((name, CORNER | {"goal": (1.15, 0.85)}, (1, -1)) for name in MAZES),
]


@pytest.mark.parametrize(("name", "options", "action"), BEHIND_A_WALL)
def test_the_goal_does_not_pay_through_a_wall(name, options, action):
    world, envs = maze(name, **options), af_envs.make_vec(f"AF/{name}-v0", 2, **options)
    world.reset(seed=0)
    envs.reset(seed=0)
    for _ in range(10):
        observation, reward, terminated, _, info = world.step(action)
        assert (reward > 0, terminated, info["is_success"]) == (False, False, False)
        _, rewards, ends, _, _ = envs.step(np.array([action] * 2, np.float32))
        assert (rewards.tolist(), ends.tolist()) == ([reward] * 2, [False] * 2)
    assert np.linalg.norm(observation[:2] - options["goal"]) < 0.75
    assert expert_return(world) > 0.7


def test_the_far_side_of_a_thin_wall_may_hold_the_start_and_is_plain_floor_on_the_plan():
    plan = maze("PointMazeThin", start=(2, 3.7), goal=(2, 4.3)).floor_plan()
    rows = np.flatnonzero((plan.image == palette.GOAL).all(axis=-1).any(axis=1))
    heights = np.linspace(plan.extent[3], plan.extent[2], len(plan.image))[rows]
    assert (heights.min(), heights.max()) == pytest.approx((4.15, 5.05), abs=0.03)


def test_reachability_knows_the_walls():
    world = maze(map=["S#G", "..."], square_size=0.4)
    here, below, across = (world._state_at(np.array(at)) for at in ((0.2, 0.6), (0.2, 0.2), (1.0, 0.6)))
    assert [world.reach_probability(here, there, 0.1) for there in (below, across)] == [1, 0]


def test_the_ball_cannot_slip_between_walls_that_touch_at_a_corner():
    world = maze(map=["#..", "S#.", "G#."])
    for start in np.random.default_rng(0).uniform((0.1, 1.1), (0.9, 1.9), (20, 2)):
        world.set_state(world._state_at(start))
        assert max(world.step([1, 1])[0][0] for _ in range(3)) < 1


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"map": "S#G"}, "No way"),
        ({"map": ["S#", "#G"]}, "No way"),
        ({"map": "S.G#.", "goal": (4.5, 0.5)}, "No way"),
        ({"map": "S.."}, "no goal"),
        ({"map": "S~G"}, "'~'"),
        ({"map": "S" + "G" * 101}, "at most 100 goals"),
        ({"map": HOOK, "start": (2.5, 2.5)}, "start .* in a wall"),
        ({"map": HOOK, "goal": (1.95, 2.5)}, "goal .* in a wall"),
        ({"map": HOOK, "goal": (3, 4)}, r"outside the maze, which spans \(0, 0\) to \(7, 3\)"),
        ({"map": HOOK, "start": (5.9, 2.5)}, "on the goal"),
        ({"map": HOOK, "square_size": 0.2}, "square_size"),
        ({"map": HOOK, "square_size": 19}, "square_size"),
        ({"square_size": 2}, "needs a map"),
        ({"start": (4, 4)}, "in a wall"),
        ({"start": (0, 1)}, "in a wall"),
        ({"goal": (13, 1)}, "outside"),
        ({"goal": (np.nan, 1)}, "outside"),
        ({"start": (10.5, 10)}, "on the goal"),
        ({"start": "12"}, "must be a place"),
        ({"goal": (1, 2, 3)}, "must be a place"),
    ],
)
def test_the_impossible_is_refused_with_the_reason(options, reason):
    with pytest.raises(ValueError, match=reason):
        maze(**options)


@given(GRIDS)
def test_merged_boxes_cover_just_the_walls(solid):
    centres = np.moveaxis(np.indices(solid.shape), 0, -1) + 0.5
    assert np.array_equal(inside(merged(solid), centres), solid)


def test_walls_merge_into_few_boxes():
    ring = np.pad(np.zeros((20, 30), dtype=bool), 2, constant_values=True)
    assert len(merged(ring)) == 4


@settings(max_examples=25)
@given(GRIDS, st.sampled_from([0.3, 1, 2.5]), st.sampled_from(["PointMaze", "MomentumMaze"]), st.data())
def test_on_any_map_the_expert_arrives_and_nobody_enters_a_wall(floor, square_size, name, data):
    parts = ndimage.label(floor)[0]
    largest = np.argwhere(floor & (parts == np.bincount(parts[floor], minlength=1).argmax()))
    assume(len(largest) > 1)
    signs = np.where(floor, ".", "#")
    signs[tuple(largest[0])], signs[tuple(largest[data.draw(st.integers(1, len(largest) - 1))])] = "S", "G"
    world = maze(name, map=["".join(row) for row in signs], square_size=square_size)
    assert expert_return(world, 150) > 0
    rng = np.random.default_rng(0)
    for driver in world.demonstrators().values():
        world.set_state(driver.begin(rng))
        for _ in range(10):
            observation = world.step(driver.act(world.get_state(), rng))[0]
            assert observation in world.observation_space
            x, y = (observation[:2] // square_size).astype(int)
            assert parts[-1 - y, x] == parts[tuple(largest[0])]


def test_a_map_with_more_walls_than_a_scene_has_shapes_is_drawn_whole():
    rows = ["S" + "." * 126 + "G", *(["#." * 64, "." * 128] * 63), "." * 128]
    with maze(map=rows, render_mode="rgb_array") as world:
        world.reset(seed=0)
        assert len(world.walls) == 63 * 64
        is_wall = (world.render()[4:-4, 4:-4] == palette.WALL).all(axis=-1)
        assert is_wall.reshape(4, 62, 4, 62).mean(axis=(1, 3)) == pytest.approx(0.25, abs=0.03)


@pytest.mark.usefixtures("root", "rough_references")
def test_a_dataset_is_recorded_on_a_map():
    env = gym.make("AF/PointMaze-v0", map=HOOK, max_episode_steps=30)
    dataset = af_datasets.record("lab/hook-v0", env, env.unwrapped.demonstrators(), steps=300)
    assert dataset.total_steps == 300
    assert dataset.storage.metadata["ref_max_score"] > 0.8
    assert np.array_equal(dataset.recover_environment().unwrapped.walls, env.unwrapped.walls)
