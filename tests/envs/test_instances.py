"""What an instance redraws, and what it leaves as it is."""

import pickle
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import af_envs
from af_envs.instances.wiring import Wiring, shuffled_actions
from af_envs.layouts.rooms import depths_from, winding_maze
from af_envs.robots.patchwork import Patchwork
from af_envs.rover.terrain import wirings
from helpers import slow_except

SEEDS = st.integers(0, 2**32 - 1)
WORLDS = ["Chance", "PointMaze", "MomentumMaze", "DecoyMaze", "Rover", "HalfCheetah", "Pusher", "Tabletop"]


def world(name, **options):
    return gym.make(f"AF/{name}-v0", **options).unwrapped


def demonstration(env, who=0, steps=12):
    """Its observations, rewards and actions."""
    env.reset(seed=0)
    demonstrator, rng, rows = list(env.demonstrators().values())[who], np.random.default_rng(0), []
    env.set_state(demonstrator.begin(rng))
    for _ in range(steps):
        action = demonstrator.act(env.get_state(), rng)
        rows.append((*env.step(action)[:2], action))
    return tuple(map(np.array, zip(*rows, strict=True)))


@given(size=st.integers(2, 8), seed=SEEDS)
def test_a_wiring_is_a_permutation_with_signs_and_never_the_plain_one(size, seed):
    wiring, action = Wiring.drawn(size, seed), np.arange(1.0, size + 1)
    controls = wiring.controls(action)
    assert sorted(np.abs(controls)) == list(action) != list(controls)
    assert np.array_equal(wiring.action(controls), action)
    assert sorted(order := list(shuffled_actions(size, seed))) == list(range(size)) != order


@given(first=SEEDS)
def test_a_wiring_comes_again_only_after_all_others(first):
    assert len({tuple(Wiring.drawn(2, first + n).controls(np.array([1, 2]))) for n in range(7)}) == 7
    assert len({tuple(shuffled_actions(4, first + n)) for n in range(23)}) == 23


@pytest.mark.parametrize("name", WORLDS)
def test_demonstrators_know_the_wiring_and_the_plain_actions_no_longer_work(name):
    plain, rewired = world(name), world(name, wiring_seed=3)
    (observations, rewards, actions), own = demonstration(plain), demonstration(rewired)
    assert (plain.observation_space, plain.action_space) == (rewired.observation_space, rewired.action_space)
    assert np.array_equal(observations, own[0])
    assert np.array_equal(rewards, own[1])
    assert not np.array_equal(actions, own[2])


def test_the_controller_and_the_reference_expert_know_the_wiring():
    maze = world("PointMaze", wiring_seed=1)
    before, _ = maze.reset(seed=0)
    assert maze.step(maze.controller(np.array([0.5, -0.25])))[0] - before == pytest.approx(
        [0.5, -0.25], abs=0.01
    )
    for name in ("PointMaze", "Rover", "Reacher", "Tabletop"):
        plain, rewired = world(name), world(name, wiring_seed=1)
        plain.reference_episodes = rewired.reference_episodes = 1
        assert plain.reference_returns(60)[1] == pytest.approx(rewired.reference_returns(60)[1])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Rover", {"way": 5, "mixed": True, "smooth": True, "bonus": 0.25}),
        ("Tabletop", {"control": "torques", "coupling_seed": 2}),
        ("Chance", {"reward": "progress", "slip": 0}),
    ],
)
def test_the_vector_form_has_the_same_wiring_and_rewards(name, options):
    fast = af_envs.make_vec(f"AF/{name}-v0", 3, wiring_seed=2, **options)
    plain = gym.make_vec(f"AF/{name}-v0", 3, "sync", wiring_seed=2, **options)
    assert not isinstance(fast, gym.vector.SyncVectorEnv)
    fast.reset(seed=0), plain.reset(seed=0), plain.action_space.seed(0)
    for _ in range(30):
        actions = plain.action_space.sample()
        for own, wanted in zip(fast.step(actions)[:4], plain.step(actions)[:4], strict=True):
            assert np.array_equal(own, wanted)


@pytest.mark.parametrize("name", ["PointMaze", "Rover", "Reacher", "Tabletop"])
def test_a_style_seed_changes_how_the_demonstrators_act(name):
    first, again, second = (demonstration(world(name, style_seed=seed), steps=1)[2] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert 0 < np.abs(first - second).max() < 0.5


@pytest.mark.parametrize(
    "name", slow_except(["Tabletop", "Reacher", "Hopper", "DecoyMaze"], "Tabletop", "Reacher")
)
def test_a_look_seed_changes_the_picture_and_nothing_else(name):
    envs = [world(f"{name}Pixels", look_seed=seed) for seed in (1, 1, 2)]
    first, again, second = (demonstration(env, steps=4) for env in envs)
    assert np.array_equal(first[0], again[0])
    assert np.abs(first[0].astype(int) - second[0]).max() > 100
    assert np.array_equal(envs[0].get_state(), envs[2].get_state())
    for env in envs:
        env.close()


@pytest.mark.parametrize("seed", [-1, 1.5, "3", 2**32])
@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("Chance", "ice_seed"),
        ("Rover", "wiring_seed"),
        ("Rover", "style_seed"),
        ("PointMaze", "layout_seed"),
        ("Tabletop", "look_seed"),
    ],
)
def test_a_bad_seed_is_refused_by_name(name, option, seed):
    with pytest.raises(ValueError, match=f"{option} must be an integer"):
        world(name, **{option: seed})


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("PointMaze", {"layout_seed": 1, "map": "S.G"}, "only one of the two"),
        ("DecoyMaze", {"look_seed": 1, "likeness": 0.5}, "cannot be combined"),
        ("Rover", {"size": 2, "way": 5}, "way must be an integer from 2 to 4"),
        ("Chance", {"reward": "dense"}, "'goal' or 'progress'"),
    ],
)
def test_options_that_do_not_fit_are_refused(name, options, message):
    with pytest.raises(ValueError, match=message):
        world(name, **options)


@settings(max_examples=25)
@given(size=st.integers(2, 5), share=st.floats(0, 1), seed=SEEDS)
def test_a_winding_way_has_its_length_and_no_short_cut(size, share, seed):
    length = 2 + round(share * (size**2 - 2))
    passages, way = winding_maze(size, length, np.random.default_rng(seed))
    assert len(passages) == size**2 - 1
    assert depths_from(way[0], passages)[way].tolist() == list(range(length))


def test_every_rover_instance_meets_each_terrain_once_and_is_paid_without_jumps():
    rovers = [world("Rover", size=4, terrains=8, way=9, smooth=True, layout_seed=seed) for seed in range(3)]
    assert len({rover.map for rover in rovers}) == 3
    for rover in rovers:
        signs = np.array([list(row) for row in rover.map.split()])
        assert [ndimage.label(signs == terrain)[1] for terrain in "1234567"] == [1] * 7
        observations, rewards, _ = demonstration(rover, steps=8)
        moved = np.linalg.norm(np.diff(observations[:, :2], axis=0), axis=1)
        assert len(set(rewards)) == len(rewards)
        assert (np.abs(rewards[1:] + 0.002) < moved / 15).all()


@given(SEEDS)
def test_mixed_terrains_are_orthogonal_and_no_two_draws_share_one(seed):
    (_, *own), (_, *other) = (wirings(np.random.default_rng(seed + more), mixed=True) for more in (0, 1))
    assert np.allclose(np.transpose(own, (0, 2, 1)) @ own, np.eye(2))
    assert len(np.unique([*own, *other], axis=0)) == 14


def test_the_rovers_bonus_is_paid_once_on_arrival():
    def rewards(bonus):
        rover = world("Rover", map=["S.1G"], mixed=True, bonus=bonus)
        racer, rng = rover.demonstrators()["racer"], np.random.default_rng(0)
        rover.reset(seed=0)
        for _ in range(100):
            _, reward, arrived, *_ = rover.step(racer.act(rover.get_state(), rng))
            yield reward
            if arrived:
                return

    *on_the_way, last = np.subtract(list(rewards(0.25)), list(rewards(0)))
    assert not any(on_the_way)
    assert last == pytest.approx(0.25)


def test_an_ice_seed_chooses_the_surfaces_that_slip():
    def slips(surface, seed):
        return world("Chance", map=["#X#", f"S{surface}G", "#X#"], surfaces=8, ice_seed=seed).is_random

    drawn = [world("Chance", surfaces=8, ice_seed=seed).ice for seed in range(4)]
    assert len(set(drawn)) == 4
    for seed, ice in enumerate(drawn):
        assert "".join(surface for surface in "12345678" if slips(surface, seed)) == ice
        assert slips("~", seed)


def test_progress_pays_half_and_is_kept_in_a_fall():
    def paid(*actions):
        env = world("Chance", map=["##X##", "S.2.G"], reward="progress")
        env.reset(seed=0)
        return sum(env.step(action)[1] for action in actions)

    up, right, down, left = range(4)
    assert [paid(down), paid(right, left), paid(right, right), paid(right, right, up)] == [0, 0, 0.25, 0.25]
    assert paid(*[right] * 4) == 1


@settings(max_examples=5)
@given(seed=SEEDS)
def test_following_the_progress_reward_leads_onto_ice(seed):
    env = world("Chance", size=5, surfaces=8, reward="progress", layout_seed=seed, ice_seed=seed)
    greedy = np.eye(4)[env.mdp.gains[0][env.rules.landings].argmax(axis=1)]
    assert env.mdp.optimal_return(300) == pytest.approx(1)
    assert 0 < env.mdp.policy_return(greedy, 300) < 0.5


@pytest.mark.parametrize("name", ["Tabletop", "Reacher", "DecoyMaze"])
def test_an_instance_pickles(name):
    env = world(f"{name}Pixels", look_seed=1, wiring_seed=1, style_seed=1)
    wanted = demonstration(env, steps=2)
    copy = pickle.loads(pickle.dumps(env))
    assert all(map(np.array_equal, demonstration(copy, steps=2), wanted))
    env.close(), copy.close()


def test_decoys_are_drawn_on_a_map_far_larger_than_the_frame():
    env = world("DecoyMazePixels", look_seed=0, map="S" + "." * 126 + "G", image_size=16)
    assert env.reset(seed=0)[0] in env.observation_space


def test_no_colour_finds_the_agent_among_decoys():
    env, brightest = world("DecoyMazePixels", look_seed=0, background="procedural", image_size=128), []
    painter = env._painter
    assert [np.array_equal(own, painter._colours[0]) for own in painter._colours].count(True) == 2
    for seed in range(8):
        frame, _ = env.reset(seed=seed)
        x, y = ((env.data.qpos + 0.9) / 12.8 * 128).astype(int)
        patch = frame[127 - y - 9 : 127 - y + 9, x - 9 : x + 9].reshape(-1, 3)
        colours, counts = np.unique(patch, axis=0, return_counts=True)
        vivid = colours.max(axis=1) > 195
        brightest.append(tuple(colours[vivid][counts[vivid].argmax()]))
    assert len(set(brightest)) == 8


def test_phases_share_out_a_stride_and_follow_each_other():
    robot = world("HalfCheetah")
    states, _, _ = demonstration(robot, who=list(robot.demonstrators()).index("expert"), steps=400)
    planes = Patchwork(phases=True, seed=1).demonstrators(robot)["patch-0"].policy.planes
    expert = robot.policies()["expert"]
    cells = (((states - expert.mean) / expert.scale) @ planes.T).argmax(axis=1)[50:]
    assert np.bincount(cells, minlength=6).min() > len(cells) / 15
    turns = np.array([(after - before + 3) % 6 - 3 for before, after in pairwise(cells)])
    assert max((turns >= 0).mean(), (turns <= 0).mean()) > 0.9
