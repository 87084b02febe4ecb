"""What agents are handed, and what they are charged for."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest

from af_bench import BenchError, evaluate
from af_bench.evaluation.actions import checked_action
from af_bench.evaluation.testbed import open_testbed
from af_bench.running.grounding import grounding_for
from af_datasets.types import GroundingError

GRID = "af/grid-stitch/diverse-v0"


def test_the_data_holds_no_actions_and_cannot_be_changed():
    data = open_testbed(GRID).data
    names = [field.name for field in dataclasses.fields(data)]
    assert names == [
        "observations",
        "rewards",
        "terminations",
        "truncations",
        "demonstrator_ids",
        "episode_bounds",
        "has_rewards",
        "final_missing",
    ]
    assert not any(getattr(data, name).flags.writeable for name in set(names) - {"has_rewards"})


def test_labels_are_true_seeded_and_nested():
    testbed = open_testbed(GRID)
    few, more, other = (
        grounding_for(testbed, count, 0, seed).labels for count, seed in ((None, 0), (200, 0), (None, 1))
    )
    assert len(few) == 64
    assert set(other.transitions) != set(few.transitions) < set(more.transitions)
    moves = few.next_observations - few.observations
    assert all(
        testbed.simulator.controller(move) == action
        for move, action in zip(moves, few.actions, strict=True)
        if move.any()
    )


def test_labels_come_only_from_where_the_task_permits():
    fork, swirl = (
        open_testbed("af/fork-choice/single-3000steps-v0"),
        open_testbed("af/swirl/diverse-3000steps-v0"),
    )
    assert not (grounding_for(fork, 2000, 0, 0).labels.observations == (6, 2)).all(axis=1).any()
    assert (
        (grounding_for(fork, None, 0, 0, uses_actions=True).labels.observations == (6, 2)).all(axis=1).any()
    )
    assert grounding_for(swirl, None, 0, 0).labels.observations.max() < 3
    with pytest.raises(BenchError, match="fewer than 3000"):
        grounding_for(fork, 3000, 0, 0)


def test_a_privileged_action_is_never_a_label():
    testbed = open_testbed("af/privileged-leap/diverse-500steps-v0")
    assert set(testbed.truth.actions) == {0, 1, 2}
    assert set(grounding_for(testbed, None, 0, 0, uses_actions=True).labels.actions) == {0, 1}


def test_probes_try_the_simulator_and_run_out():
    testbed = open_testbed(GRID)
    grounding = grounding_for(testbed, None, 2, 0)
    step = np.flatnonzero(np.diff(testbed.data.observations[:5], axis=0).any(axis=1))[0]
    action = testbed.truth.actions[step]
    assert [grounding.probe(step, step + 1, a) for a in (action, (action + 2) % 4)] == [True, False]
    with pytest.raises(GroundingError, match="--probes"):
        grounding.probe(step, step + 1, action)
    assert (grounding.probes_used, grounding.labels_used, grounding.controller_used) == (2, 0, False)


def test_a_task_without_a_controller_says_so():
    grounding = grounding_for(open_testbed("af/swirl/diverse-3000steps-v0"), None, 0, 0)
    assert not grounding.has_controller
    with pytest.raises(GroundingError, match="no controller"):
        grounding.controller(np.zeros(2))


@pytest.mark.parametrize(
    ("agent", "labels", "used", "track"),
    [
        ("afscq", None, 64, "action-free"),
        ("afscq", 65, 65, "with-actions"),
        ("random", 65, 0, "action-free"),
        ("scql", None, 10_000, "with-actions"),
        ("scql", 50, 50, "with-actions"),
    ],
)
def test_the_track_follows_from_what_was_spent(agent, labels, used, track):
    result = evaluate(agent, GRID, seeds=[0], labels=labels)
    assert (result["labels_used"], result["track"]) == (used, track)


def test_a_seeds_result_does_not_depend_on_the_seeds_beside_it():
    alone, second = (
        evaluate("afscq", "af/grid-slip/diverse-1000steps-v0", seeds=s)["seeds"][-1] for s in ([4], [3, 4])
    )
    untimed = {"fit_seconds": 0, "evaluation_seconds": 0}
    assert alone | untimed == second | untimed


@pytest.mark.parametrize("action", [4, -1, 1.5, None, "up", [0, 1], True])
def test_bad_discrete_actions(action):
    with pytest.raises(BenchError, match="integer from 0 to 3"):
        checked_action(action, gym.spaces.Discrete(4))


@pytest.mark.parametrize("action", [[0, 1.01], [0, np.nan], [0], [[0, 0]], None, [0, [1]]])
def test_bad_continuous_actions(action):
    with pytest.raises(BenchError, match="outside the action space"):
        checked_action(action, gym.spaces.Box(-1, 1, (2,)))


def test_plain_lists_and_doubles_are_fine():
    assert checked_action([0.5, -1], gym.spaces.Box(-1, 1, (2,))).dtype == np.float32
    assert checked_action(np.array(3), gym.spaces.Discrete(4)) == 3
