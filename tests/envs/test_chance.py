import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import af_envs  # noqa: F401

UP, RIGHT, DOWN, LEFT = range(4)


def world(name="Chance", **options):
    env = gym.make(f"AF/{name}-v0", **options).unwrapped
    env.reset(seed=0)
    return env


def test_a_door_opens_only_to_the_key():
    env = world(map="KSDG")
    assert env.step(RIGHT)[0].tolist() == [1, 0, 0, 0]
    steps = [env.step(action) for action in (LEFT, RIGHT, RIGHT, RIGHT)]
    assert [step[0][:3].tolist() for step in steps] == [[x, 0, 1] for x in range(4)]
    assert steps[-1][1:] == (1.0, True, False, {"is_success": True})


def test_a_conveyor_carries_whatever_the_action():
    env = world(map="S>>G")
    assert [env.step(action)[0][0] for action in (RIGHT, LEFT, UP)] == [1, 2, 3]


@pytest.mark.parametrize(("surface", "falls"), [("~", 0.6), ("3", 0.6), ("4", 0.0)])
def test_only_ice_slips_and_the_stated_kernel_is_the_played_one(surface, falls):
    env = world(map=["#X#", f"S{surface}G", "#X#"])
    env.step(RIGHT)
    bridge, ends = env.get_state(), []
    for _ in range(2000):
        env.set_state(bridge)
        env.step(RIGHT)
        ends.append(env.outcomes(bridge, env.get_state()))
    stated = env.outcome_distribution()[int(bridge[0]), RIGHT]
    assert stated == pytest.approx([falls / 2, 1 - falls, falls / 2, 0, 0])
    assert np.bincount(ends, minlength=5) / 2000 == pytest.approx(stated, abs=0.03)


@settings(max_examples=10)
@given(size=st.integers(4, 7), seed=st.integers(0, 2**32 - 1))
def test_every_layout_has_a_safe_way_and_a_shorter_one_that_takes_luck(size, seed):
    env = world(size=size, layout_seed=seed)
    best, dry = (env.rules.mdp(slip).optimal_return(400) for slip in (0.6, 0.0))
    assert 0 < best < dry
    assert env.mdp.policy_return(env.demonstrators()["hasty"].policy, 400) < best - 1
    assert world(map=env.map).reference_returns(400) == env.reference_returns(400)


def test_on_a_bridge_the_creatures_together_act_at_random_and_each_action_is_a_habit():
    env = world()
    policies = np.array([own.policy for name, own in env.demonstrators().items() if name != "hasty"])
    on_bridges = policies[:, env.rules.on("X")[env.rules.landings].any(axis=1) & ~env.mdp.terminal]
    assert on_bridges.shape[1] > 20
    assert np.allclose(on_bridges.mean(axis=0), 0.25)
    assert (on_bridges.max(axis=0) == 1).all()


@settings(max_examples=8, deadline=None)
@given(st.integers(0, 10**6))
def test_on_any_map_every_habit_is_seen_often_enough_on_every_bridge(layout_seed):
    env = world(layout_seed=layout_seed)
    creatures = [own for name, own in env.demonstrators().items() if name != "hasty"]
    visits = []
    for creature in creatures:
        step = np.einsum("sa,san->sn", creature.policy, env.mdp.kernel) * ~env.mdp.terminal
        chances = [creature.start / creature.start.sum()]
        for _ in range(creature.max_steps - 1):
            chances.append(chances[-1] @ step)
        visits.append(sum(chances))
    habitual = np.array([own.policy.max(axis=1) == 1 for own in creatures]) & env.rules.on("12")
    assert (200_000 * np.array(visits) / np.sum(visits))[habitual].min() > 15


def test_the_frame_shows_the_whole_state():
    env = world("ChancePixels", size=6, surfaces=8, image_size=72)
    frames = set()
    for state in range(len(env.mdp.start)):
        env.set_state(np.array([state]))
        frames.add(env.observe().tobytes())
    assert len(frames) == len(env.mdp.start)


@pytest.mark.parametrize("name", ["Chance", "GridStitch", "GridSlip", "Rover"])
@pytest.mark.parametrize(
    "saved", ["S.#\n..G", "\ufeffS.#\r\n..G\r\n", "\n    S.#  \n\n\t..G\n  ", ["S.#", "..G"]]
)
def test_a_map_reads_the_same_however_it_was_saved(name, saved):
    env = world(name, map=saved)
    assert np.floor(env.state_observation()[:2]).tolist() == [0, 1]
    assert env.demonstrators()


@pytest.mark.parametrize("name", ["Chance", "GridStitch", "GridSlip"])
def test_the_start_and_the_goal_can_move(name):
    env = world(name, start=(1, 1), goal=(2, 1))
    assert env.state_observation()[:2].tolist() == [1, 1]
    assert env.step(RIGHT)[1:3] == (1.0, True)
    rng = np.random.default_rng(0)
    assert all(own.act(own.begin(rng), rng) in range(4) for own in env.demonstrators().values())


@pytest.mark.parametrize("name", ["Chance", "GridStitch", "GridSlip", "Rover"])
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"map": "S#G"}, r"No way leads from the start \(0, 0\)"),
        ({"map": "S.."}, "no goal"),
        ({"map": "..G"}, "no start"),
        ({"map": "S G"}, "Row 1 of the map has the sign ' '"),
        ({"map": "S.G\n.."}, "Row 2 of the map has 2 squares"),
        ({"map": ""}, "empty"),
        ({"map": 3}, "must be text"),
        ({"map": "S" + "." * 200 + "G"}, "at most 128"),
        ({"start": (0, 0)}, "on a square that has '#'"),
        ({"goal": (1.5, 1)}, "must be a square"),
        ({"goal": (999, 1)}, "must be a square"),
        ({"start": (1, 1), "goal": (1, 1)}, "on a square that has 'S'"),
    ],
)
def test_an_impossible_map_is_refused_with_the_reason(name, options, reason):
    with pytest.raises(ValueError, match=reason):
        world(name, **options)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"map": "SDKG"}, "A door takes a key"),
        ({"map": "S<G"}, "conveyor runs one way"),
        ({"map": "SXG"}, "No way"),
        ({"size": 1}, "size must be"),
        ({"surfaces": 3}, "even"),
        ({"slip": 2}, "slip must"),
        ({"layout_seed": -1}, "layout_seed must"),
        ({"size": 12, "pixels": True}, "image_size of 71"),
    ],
)
def test_chance_refuses_what_its_own_rules_forbid(options, reason):
    with pytest.raises(ValueError, match=reason):
        world(**options)
