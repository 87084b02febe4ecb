"""Tabletop's rules, operators and pictures. The contract tests check the rest."""

from contextlib import closing
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import af_envs
from af_envs.physics import mujoco
from af_envs.tabletop import arm
from af_envs.tabletop.coupling import Coupling
from af_envs.tabletop.model import CUBE
from af_envs.tabletop.operators import PLAYERS, WORKERS
from af_envs.tabletop.stages import FIRST_CUBE, POSE

FORMS = [
    {"cubes": cubes, "control": control} for cubes, control in product((1, 2), ("hand", "joints", "torques"))
]
every_form = pytest.mark.parametrize("form", FORMS, ids=str)
PLACES = st.tuples(*map(st.floats, arm.HAND_LOW, arm.HAND_HIGH))
PAD = 0.08, -0.05


def make(env_id="AF/Tabletop-v0", **options):
    return gym.make(env_id, **options).unwrapped


def episode(world, who, seed):
    """Each step's observation, reward and termination."""
    world.reset(seed=seed)
    operator, rng, steps = world.demonstrators()[who], np.random.default_rng(seed + 1000), []
    operator.begin(rng)
    while len(steps) < operator.max_steps and not (steps and steps[-1][2]):
        steps.append(world.step(operator.act(world.get_state(), rng))[:3])
    return tuple(map(np.array, zip(*steps, strict=True)))


def arrange(world, hand=(0, 0.1, 0.14), cubes=((-0.08, -0.05, CUBE / 2),), gap=0.09, stage=0):
    world.reset(seed=0)
    world.data.qpos[:FIRST_CUBE] = *arm.angles_for(*hand), gap / 2, gap / 2
    world.data.qpos[FIRST_CUBE:].reshape(-1, POSE)[:, :3] = cubes
    world.data.userdata[:] = *PAD, stage
    return world


@given(place=PLACES)
def test_the_arm_reaches_every_place_in_its_box_within_its_joints_limits(place):
    world = arrange(make(), hand=place)
    mujoco.mj_kinematics(world.model, world.data)
    palm, (low, high) = world.data.body("palm"), world.model.jnt_range[: arm.JOINTS].T
    pointing, opening, _ = palm.xmat.reshape(3, 3).T
    assert palm.xpos + arm.GRIPPER * pointing == pytest.approx(place, abs=1e-9)
    assert [*pointing, *opening] == pytest.approx([0, 0, -1, 1, 0, 0], abs=1e-9)
    assert world.state_observation()[:3] == pytest.approx(place, abs=1e-6)
    assert ((low < world.data.qpos[: arm.JOINTS]) & (world.data.qpos[: arm.JOINTS] < high)).all()


@settings(max_examples=15)
@given(actions=st.lists(st.tuples(*[st.floats(-1, 1)] * 3), min_size=2, max_size=2))
def test_a_step_of_the_hand_shows_its_action_whatever_came_before(actions):
    world = arrange(make(), hand=(0.05, 0.05, 0.09))
    before, after = (world.step([*action, 1])[0][:3] for action in actions)
    assert (after - before) / arm.STRIDE == pytest.approx(actions[1], abs=0.15)


def test_joint_control_turns_one_joint_for_each_coordinate():
    world = make(control="joints")
    for action in np.eye(6)[:5]:
        before = arrange(world, hand=(0.05, 0.05, 0.12)).state_observation()[-5:]
        turned = (world.step(action)[0][-5:] - before) / arm.STEP_SECONDS / arm.TOP_SPEEDS
        assert turned == pytest.approx(action[:5], abs=0.15)


@pytest.mark.parametrize(("grip", "rise"), [(-1, 0.07), (1, 0)])
def test_only_closed_fingers_carry_the_cube(grip, rise):
    world = arrange(make(), hand=(-0.08, -0.05, CUBE / 2))
    for up in (0, 0, 1, 1, 1):
        observation = world.step([0, 0, up, grip])[0]
    assert observation[6] - CUBE / 2 == pytest.approx(rise, abs=0.01)


def test_lifting_again_pays_nothing():
    world = arrange(make(), hand=(-0.08, -0.05, CUBE / 2))
    lift_and_drop = [(0, -1)] * 2 + [(1, -1)] * 2 + [(0, 1)] * 3 + [(-1, 1)] * 3
    steps = [world.step([0, 0, up, grip]) for up, grip in lift_and_drop * 3]
    lifted = np.array([step[0][6] > 0.05 for step in steps])
    assert (np.diff(lifted.astype(int)) == 1).sum() == 3
    assert sum(step[1] for step in steps) == 0.5


@pytest.mark.parametrize(
    ("cubes", "stage", "grip", "paid"),
    [
        ([(*PAD, CUBE / 2)], 1, 1, 0.5),
        ([(*PAD, CUBE / 2)], 0, 1, 0),  # never lifted
        ([(*PAD, CUBE / 2)], 1, -1, 0),  # the fingers are closed
        ([(*PAD, CUBE / 2)], 2, 1, 0),  # paid before
        ([(PAD[0] - 0.04, PAD[1], CUBE / 2)], 1, 1, 0),
        ([(*PAD, CUBE / 2), (*PAD, 1.5 * CUBE)], 3, 1, 0.25),
        ([(*PAD, 1.5 * CUBE), (*PAD, CUBE / 2)], 3, 1, 0),  # the wrong one is on top
        ([(-0.08, 0, CUBE / 2), (-0.08, 0, 1.5 * CUBE)], 3, 1, 0),  # stacked beside the pad
    ],
)
def test_what_counts_as_placed(cubes, stage, grip, paid):
    world = arrange(make(cubes=len(cubes)), cubes=cubes, gap=0.045 * (1 + grip), stage=stage)
    _, reward, terminated, _, info = world.step([0, 0, 0, grip])
    assert reward == paid
    assert terminated == info["is_success"] == (paid > 0 or stage == 2 * len(cubes))


@settings(max_examples=10)
@given(form=st.sampled_from(FORMS), who=st.sampled_from([*WORKERS, *PLAYERS]), seed=st.integers(0, 2**31))
def test_rewards_follow_from_the_observations(form, who, seed):
    world = make(**form)
    observations, rewards, terminated = episode(world, who, seed)
    progress = observations[:, 6 + 3 * form["cubes"]]
    assert all(map(world.observation_space.contains, observations))
    assert np.array_equal(rewards, np.diff(progress, prepend=0))
    assert rewards.min() >= 0
    assert np.array_equal(terminated, progress == 1)
    assert np.array_equal(episode(make(reward="sparse", **form), who, seed)[1], terminated)
    measured = world.positions(world.get_state())
    assert measured[: 6 + 3 * form["cubes"]] == pytest.approx(
        observations[-1, : 6 + 3 * form["cubes"]], abs=1e-6
    )


@every_form
def test_the_best_operator_succeeds_and_the_worst_mostly_fails(form):
    world = make(**form)
    best, worst = (
        np.mean([episode(world, who, seed)[2][-1] for seed in range(8)]) for who in ("deft", "clumsy")
    )
    assert best >= (0.8 if form == {"cubes": 2, "control": "torques"} else 1)
    assert worst <= 0.5


@given(seed=st.integers(0, 1000), place=PLACES)
def test_a_coupling_is_orthogonal_and_changes_with_the_hands_place(seed, place):
    def matrix(direction, place):
        return np.array([direction(np.array(arm.angles_for(*place)), unit) for unit in np.eye(arm.JOINTS)])

    coupling = Coupling(seed)
    forward = matrix(coupling.joints, place)
    assert forward @ forward.T == pytest.approx(np.eye(arm.JOINTS), abs=1e-9)
    assert matrix(coupling.motors, place) == pytest.approx(forward.T, abs=1e-9)
    assert np.linalg.norm(matrix(coupling.joints, np.add(place, (0.1, 0, 0))) - forward) > 1


@pytest.mark.parametrize("control", ["joints", "torques"])
def test_the_operators_know_the_coupling(control):
    plain, coupled = make(control=control), make(control=control, coupling_seed=1)
    assert np.mean([episode(coupled, "deft", seed)[2][-1] for seed in range(8)]) >= 0.8
    for world in plain, coupled:
        arrange(world).step(np.eye(6)[0])
    assert np.abs(plain.state_observation() - coupled.state_observation()).max() > 0.02


@pytest.mark.parametrize("who", PLAYERS)
def test_a_player_moves_the_cube_and_ignores_the_pad(who):
    def path(pad):
        world, rng = arrange(make()), np.random.default_rng(0)
        world.data.userdata[:2] = pad
        player = world.demonstrators()[who]
        player.begin(rng)
        return np.array([world.step(player.act(world.get_state(), rng))[0][:7] for _ in range(60)])

    here, there = path(PAD), path((-0.1, 0.1))
    assert np.array_equal(here, there)
    assert here[:, 6].max() > 0.045
    assert np.ptp(here[:, 4:6], axis=0).max() > 0.03


@every_form
def test_a_batch_matches_single_environments_through_successes(form):
    options = form | {"max_episode_steps": 120}
    ours = af_envs.make_vec("AF/Tabletop-v0", 2, threads=2, **options)
    theirs = gym.make_vec("AF/Tabletop-v0", 2, vectorization_mode="sync", **options)
    assert type(ours) is not type(theirs)
    assert np.array_equal(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    worlds, rng, successes = [env.unwrapped for env in theirs.envs], np.random.default_rng(0), 0
    for _ in range(60):
        actions = np.array([world.demonstrators()["deft"].act(world.get_state(), rng) for world in worlds])
        mine, other = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, mine[:4], other[:4]))
        successes += mine[2].sum()
    assert successes >= 2


@pytest.mark.parametrize(
    "option",
    [{"cubes": 3}, {"control": "torque"}, {"reward": "dense"}, {"distraction": 2}, {"coupling_seed": 0}],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        make("AF/TabletopPixels-v0", **option)


def test_the_state_form_has_no_distractors():
    with pytest.raises(TypeError, match="distraction"):
        make(distraction=0.5)


@pytest.fixture(scope="module")
def filmed():
    with closing(make("AF/TabletopPixels-v0")) as world:
        yield world


def test_the_cube_the_pad_and_the_fingers_are_rarely_hidden(filmed):
    frames = np.concatenate([episode(filmed, who, seed)[0] for seed, who in enumerate(WORKERS)])
    red, green, blue = np.moveaxis(frames.astype(int), -1, 0)
    cube, pad = (red > 2.5 * green) & (red > 100), (green > 1.5 * red) & (green > 1.3 * blue)
    fingers = (green > 2.2 * blue) & (red > 0.9 * green)
    for part, usual, least in ((cube, 25, 12), (pad, 25, 6), (fingers, 15, 8)):
        areas = part.sum(axis=(1, 2))
        assert np.median(areas) >= usual
        assert (areas >= least).mean() > 0.95


def test_the_shadow_tells_heights_apart_that_the_camera_confuses(filmed):
    def rows(hand):
        frame = arrange(filmed, hand).observe()[:, 35:40].astype(int)
        palm, dark = frame[..., 2] > frame[..., 0] + 90, frame.max(axis=2) < 115
        return np.nonzero(palm)[0].mean(), np.nonzero(dark)[0].max()

    (low_palm, low_shadow), (high_palm, high_shadow) = rows((0, 0.06, 0.04)), rows((0, -0.02, 0.14))
    assert abs(high_palm - low_palm) < 2
    assert high_shadow - low_shadow >= 5


def test_distractors_change_the_picture_and_nothing_else(filmed):
    with closing(make("AF/TabletopPixels-v0", distraction=0.5)) as world:
        (frames, rewards, _), (clean, clean_rewards, _) = (
            episode(world, "deft", 0),
            episode(filmed, "deft", 0),
        )
        assert np.array_equal(world.get_state(), filmed.get_state())
        assert np.array_equal(rewards, clean_rewards)
        episode(world, "deft", 1)
        assert np.array_equal(episode(world, "deft", 0)[0], frames)

    def moving_detail(film):
        """What a high-pass filter leaves of the changes in a corner that the arm does not enter."""
        changes = np.diff(film[:, :20, -14:].astype(float), axis=0)
        return (changes - ndimage.gaussian_filter(changes, (0, 2, 2, 0))).std()

    assert moving_detail(clean) == 0
    assert moving_detail(frames) > 5


def test_each_episode_draws_its_colours_and_camera():
    # A background of the same seed would differ too, so the cube alone is compared.
    with closing(make("AF/TabletopPixels-v0", distraction=0.5, image_size=128)) as world:
        state, colours, centres = arrange(world).get_state(), [], []
        for seed in range(6):
            world.reset(seed=seed)
            world.set_state(state)
            frame = world.observe().astype(int)
            cube = frame[..., 0] > 2 * frame[..., 1:].max(axis=2) + 20
            cube[:64] = False
            colours.append(np.median(frame[cube], axis=0))
            centres.append(np.median(np.argwhere(cube), axis=0))
    assert np.ptp(colours, axis=0).min() > 15
    assert 2 <= np.ptp(centres, axis=0).max() < 16


def test_a_background_replaces_the_table_and_leaves_the_pad(filmed):
    clean = arrange(filmed).observe().astype(int)
    with closing(make("AF/TabletopPixels-v0", background="procedural")) as world:
        same = np.abs(arrange(world).observe() - clean).max(axis=2) <= 1
    pad = ndimage.binary_erosion(clean[..., 1] > 2 * clean[..., 0])
    assert pad.sum() > 20
    assert same[pad].all()
    assert same.mean() < 0.25
