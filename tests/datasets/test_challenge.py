"""What the challenge suite promises beyond the contract of every dataset."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import af_datasets
from af_bench import suite_tasks
from af_bench.evaluation.testbed import open_testbed
from af_datasets.tasks.lookup import find_task, variant_id
from af_datasets.verifying.integrity import examine
from af_envs.robots.patchwork import Patchwork
from helpers import afbench, slow_except

CHALLENGE = suite_tasks("challenge")


def test_it_is_marked_as_superseded_and_still_works():
    listed, compared = afbench("list"), afbench("compare", "afscq", "--suite", "challenge", "--format", "tex")
    for done in listed, compared:
        assert "(superseded by core-state and core-pixels)" in done.stdout
    assert "afscq" in compared.stdout


@pytest.mark.parametrize(
    "dataset",
    slow_except([name for name in CHALLENGE if "easy" in name], "af/chance/easy-v0", "af/patchwork/easy-v0"),
)
def test_an_instance_is_another_draw_that_replays_and_has_its_own_references(dataset):
    own, other = (af_datasets.load_arrays(dataset, steps=120, instance=number) for number in (0, 1))
    assert not np.array_equal(own.observations[:100], other.observations[:100])
    task = find_task(variant_id(dataset, steps=120, instance=1))
    assert examine(task.id).is_exact
    if "layout_seed" in task.env_options:
        with task.make_env() as drawn, find_task(dataset).make_env() as first:
            assert drawn.unwrapped.map != first.unwrapped.map
        assert task.random_return != find_task(dataset).random_return


@given(instance=st.integers(0, 10**6), distraction=st.floats(0, 1), diversity=st.floats(0, 1))
def test_a_variants_id_gives_back_its_values(instance, distraction, diversity):
    values = {"instance": instance, "distraction": distraction, "diversity": diversity}
    task = find_task(variant_id("af/decoys-pixels/hard-v0", **values))
    assert (task.seed // 1000, task.env_options.get("distraction", 0), task.diversity) == (*values.values(),)
    assert task.level == "hard"


FROM_PIXELS = {find_task(own).env_id: own for own in af_datasets.catalog() if "pixels" in own}


@pytest.mark.parametrize("dataset", slow_except(FROM_PIXELS.values(), FROM_PIXELS["AF/PointMazePixels-v0"]))
def test_distraction_changes_the_picture_of_every_pixel_task_and_nothing_else(dataset):
    plain, distracted = (af_datasets.load_arrays(dataset, steps=120, distraction=d) for d in (None, 0.8))
    assert np.array_equal(plain.rewards, distracted.rewards)
    assert np.abs(plain.observations[:20].astype(int) - distracted.observations[:20]).mean() > 3


@pytest.mark.slow
def test_hard_chance_holds_the_answer_for_a_method_that_pools_its_surfaces():
    """No state is visited enough, but on firm ground one demonstrator's steps agree more than on ice."""
    data = af_datasets.load_arrays("af/chance/hard-v0")
    here, there = data.observations[data.rows], data.observations[data.rows + 1]
    visits = np.column_stack([here, data.demonstrator_ids])[data.demonstrator_ids > 0]
    steps = np.column_stack([visits, there[data.demonstrator_ids > 0]])
    assert np.median(np.unique(visits, axis=0, return_counts=True)[1]) < 10

    def pairs(rows, surface):
        counts = np.unique(rows[rows[:, 3] == surface], axis=0, return_counts=True)[1]
        return (counts * (counts - 1)).sum()

    def agreement_at_pits(surface):
        deadly = np.unique(here[data.rewards == -1], axis=0)
        at = (visits[:, None, :4] == deadly).all(axis=2).any(axis=1)
        return pairs(steps[at], surface) / pairs(visits[at], surface)

    agreements = [agreement_at_pits(surface) for surface in range(1, 9)]
    assert max(agreements[::2]) < min(agreements[1::2])


@pytest.mark.parametrize(
    "dataset",
    slow_except(["af/chance/hard-v0", "af/grounding/easy-6000steps-v0"], "af/grounding/easy-6000steps-v0"),
)
def test_the_lawn_is_left_out_of_the_data(dataset):
    with open_testbed(dataset) as testbed:
        signs = np.array([list(row) for row in testbed.simulator.map.split()])[::-1].T
        assert "," in signs
        assert (signs[*testbed.positions[:, :2].astype(int).T] == ",").mean() < 0.002


def test_no_patchwork_demonstrator_is_the_expert_and_in_every_state_some_are():
    robot = gym.make("AF/HalfCheetah-v0").unwrapped
    expert, demonstrators = robot.demonstrators()["expert"].policy, Patchwork().demonstrators(robot).values()
    states = af_datasets.load_arrays("af/patchwork/easy-v0", steps=120).observations
    skilled = np.array(
        [
            [np.allclose(own.policy(state), expert(state).clip(-1, 1)) for own in demonstrators]
            for state in states
        ]
    )
    assert (skilled.sum(axis=1) == 3).all()
    assert not skilled.all(axis=0).any()


def test_look_alikes_are_shaded_toward_the_agent():
    def reds(likeness):
        frame = gym.make("AF/DecoyMazePixels-v0", likeness=likeness).reset(seed=0)[0]
        return (frame == (222, 45, 38)).all(axis=2).sum()

    assert reds(1.0) > 4 * reds(0.45) > 0


def test_who_demonstrates_shows_in_the_agents_ball_and_in_the_mimics_alone():
    maze, rng = gym.make("AF/DecoyMaze-v0", decoys=2, mimics=1).unwrapped, np.random.default_rng(0)

    def speeds(name):
        driver, moves = maze.demonstrators()[name], []
        for seed in range(60):
            maze.reset(seed=seed)
            maze.set_state(driver.begin(rng))
            before = maze.state_observation()
            moves.append(maze.step(driver.act(maze.get_state(), rng))[0] - before)
        return np.linalg.norm(np.reshape(moves, (-1, 3, 2)), axis=2).mean(axis=0)

    own, mimic, decoy = speeds("sprinter") / speeds("dawdler")
    assert min(own, mimic) > 2
    assert 0.7 < decoy < 1.4
