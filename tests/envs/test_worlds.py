"""That each world asks the question it is meant to."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from af_datasets import load_arrays
from af_envs.mazes import geometry
from af_envs.mazes.momentum import DELAY
from af_envs.robots.policy import WEIGHTS, Policy

unit = st.floats(-1, 1)


@pytest.mark.parametrize("mix", ["diverse", "single"])
def test_grid_stitch_needs_stitching_and_a_step_that_nobody_took(mix):
    data, env = load_arrays(f"af/grid-stitch/{mix}-v0"), gym.make("AF/GridStitch-v0").unwrapped
    cell_at = {tuple(place): cell for cell, place in enumerate(env.mdp.positions)}
    cells = np.array([cell_at[tuple(place)] for place in data.observations])
    sources, targets = cells[data.rows], cells[data.rows + 1]
    start = env.mdp.start.argmax()
    assert set(data.episode_ids[sources == start]).isdisjoint(data.episode_ids[data.terminations])

    def steps_to_goal(edges):
        reached, steps = {start}, 0
        while not env.mdp.success[list(reached)].any() and steps < 99:
            reached, steps = {target for source, target in edges if source in reached}, steps + 1
        return steps

    between_logged_states = {
        (cell, near) for cell in set(cells) for near in env.layout.neighbours[cell] if near in cells
    }
    assert steps_to_goal(between_logged_states) == 12
    assert steps_to_goal(set(zip(sources, targets, strict=True))) == 24


def test_ice_turns_one_move_in_five():
    env = gym.make("AF/GridSlip-v0").unwrapped
    env.reset(seed=0)
    corridor = np.flatnonzero((env.mdp.positions == (4, 2)).all(axis=1)).astype(float)
    rewards = []
    for _ in range(2000):
        env.set_state(corridor)
        rewards.append(env.step(1)[1])
    assert np.mean(np.array(rewards) == -1) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("env_id", ["AF/PointMaze-v0", "AF/PointMazeThin-v0", "AF/MomentumMaze-v0"])
@given(pushes=st.lists(st.tuples(unit, unit), max_size=8))
def test_the_ball_never_passes_a_wall(env_id, pushes):
    env = gym.make(env_id).unwrapped
    env.reset(seed=0)
    for push in [*[(0, 1)] * 8, *pushes, *[(-1, 1)] * 8]:
        observation = env.step(np.array(push) * (0.5, 1))[0]
        assert env.observation_space.contains(observation)
        assert observation[1] < env.walls[0, 0, 1]


@given(across=unit, up=unit)
def test_in_the_open_the_ball_moves_by_its_action(across, up):
    env = gym.make("AF/PointMaze-v0")
    env.reset(seed=0)
    before = env.step(np.array([1.0, 0.0]))[0]
    assert env.step(np.array([across, up]))[0] - before == pytest.approx([across, up], abs=1e-5)


@pytest.mark.parametrize(("env_id", "gap"), [("AF/PointMaze-v0", 1.6), ("AF/PointMazeThin-v0", 0.5)])
def test_walls_are_thicker_and_thinner_than_a_step(env_id, gap):
    barrier = geometry.grown(gym.make(env_id).unwrapped.walls, geometry.BALL_RADIUS)
    assert np.ptp(barrier[:, :, 1], axis=1) == pytest.approx([gap, gap])


def test_one_frame_of_the_momentum_maze_does_not_tell_the_next():
    env = gym.make("AF/MomentumMazePixels-v0").unwrapped
    env.reset(seed=0)
    for _ in range(6):
        clip = env.step(np.array([1.0, 0.0]))[0]
    moving = env.get_state()
    resting = np.where(np.isin(np.arange(len(moving)), [1, 2]), moving, 0)
    frames = []
    for state in (moving, resting):
        env.set_state(state)
        assert np.array_equal(env.observe()[..., -3:], clip[..., -3:])
        frames.append(env.step(np.zeros(2))[0][..., -3:])
    assert clip.shape == (64, 64, 12)
    assert not np.array_equal(*frames)


def test_the_momentum_maze_pays_late():
    env = gym.make("AF/MomentumMaze-v0").unwrapped
    env.reset(seed=0)
    state = env.get_state()
    state[1:3] = geometry.GOAL
    env.set_state(state)
    assert [env.step(np.ones(2))[1:3] for _ in range(DELAY + 1)] == [(0, False)] * DELAY + [(1, True)]


ROBOTS = {
    "Hopper": {"ctrl_cost_weight": 0},
    "HalfCheetah": {"ctrl_cost_weight": 0},
    "Walker2d": {"ctrl_cost_weight": 0},
    "Reacher": {"reward_control_weight": 0},
    "Pusher": {"reward_control_weight": 0},
}


@pytest.mark.parametrize("robot", ROBOTS)
def test_robots_move_as_gymnasiums_do(robot):
    ours, theirs = gym.make(f"AF/{robot}-v0"), gym.make(f"{robot}-v5", **ROBOTS[robot])
    assert ours.reset(seed=4)[0] == pytest.approx(theirs.reset(seed=4)[0], abs=1e-6)
    ours.action_space.seed(0)
    for _ in range(20):
        action = ours.action_space.sample()
        assert ours.step(action)[1:3] == pytest.approx(theirs.step(action)[1:3], abs=0.01)
    assert ours.unwrapped.data.qpos == pytest.approx(theirs.unwrapped.data.qpos, abs=1e-9)


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_robots_reward_follows_from_its_states(robot):
    env = gym.make(f"AF/{robot}-v0").unwrapped
    env.reset(seed=0)
    before = env.get_state()
    observation, reward, *_ = env.step(env.action_space.high)
    if robot == "Reacher":
        expected = -np.linalg.norm(observation[-2:])
    elif robot == "Pusher":
        tip, puck, goal = observation[-9:].reshape(3, 3)
        expected = -np.linalg.norm(puck - goal) - 0.5 * np.linalg.norm(puck - tip)
    else:
        seconds, distance = (env.get_state() - before)[:2]
        expected = distance / seconds + (robot != "HalfCheetah")
    assert reward == pytest.approx(expected, abs=1e-6)


def expert_episodes(robot, count):
    env = gym.make(f"AF/{robot}-v0")
    expert = Policy.read(WEIGHTS / env.unwrapped.name / "expert.npz")
    for seed in range(count):
        observation, _ = env.reset(seed=seed)
        total, done = 0.0, False
        while not done:
            observation, reward, terminated, truncated, info = env.step(expert(observation))
            total, done = total + reward, terminated or truncated
        yield total, info


@pytest.mark.parametrize(("robot", "least"), [("Hopper", 2500), ("HalfCheetah", 4000), ("Walker2d", 2500)])
def test_the_experts_run(robot, least):
    assert np.mean([total for total, _ in expert_episodes(robot, 5)]) >= least


@pytest.mark.parametrize("robot", ["Reacher", "Pusher"])
def test_the_experts_solve_their_tasks(robot):
    assert np.mean([info["is_success"] for _, info in expert_episodes(robot, 50)]) >= 0.9


def test_the_shipped_weights_are_small():
    assert 0 < sum(path.stat().st_size for path in WEIGHTS.rglob("*.npz")) < 10e6


def test_decoys_ignore_the_action_and_the_agent_ignores_them():
    seen = []
    for env_id, action in (("DecoyMaze", [1, 0]), ("DecoyMaze", [0, 1]), ("PointMaze", [1, 0])):
        env = gym.make(f"af_envs:AF/{env_id}-v0")
        env.reset(seed=4)
        seen.append(np.array([env.step(np.array(action))[0] for _ in range(60)]))
    assert np.array_equal(seen[0][:, 2:], seen[1][:, 2:])
    assert np.array_equal(seen[0][:, :2], seen[2])
    moves = np.abs(np.diff(seen[0][:, 2:], axis=0))
    assert moves.max() <= 1.1
    assert moves.mean(axis=0).min() > 0.1


@pytest.mark.parametrize("decoys", [-1, 8, 2.5])
def test_an_impossible_number_of_decoys_is_refused(decoys):
    with pytest.raises(ValueError, match="decoys must be"):
        gym.make("af_envs:AF/DecoyMaze-v0", decoys=decoys)
