"""Which steps are labelled, and what else an agent is shown."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import af_datasets
from af_bench import BenchError, evaluate, open_task
from af_bench.evaluation.testbed import open_testbed
from af_bench.running.labels import drawn_labels

GRID = "af/grid-stitch/diverse-v0"


def sized(steps):
    return GRID if steps == 10_000 else f"af/grid-stitch/diverse-{steps}steps-v0"


@pytest.fixture(scope="module")
def testbeds():
    return {steps: open_testbed(sized(steps)) for steps in (2000, 3000, 10_000, 11_000)}


def drawn(testbed, count, labels_in, seed=0):
    return drawn_labels(testbed, count, labels_in, seed, uses_actions=False)[0]


def test_the_catalogs_labels_are_those_of_the_first_release(testbeds):
    first_release = np.sort(np.random.default_rng([1, 7]).permutation(10_000)[:64])
    assert np.array_equal(drawn(testbeds[10_000], None, None, seed=7), first_release)


@given(count=st.integers(1, 1500), seed=st.integers(0, 9))
def test_episodes_are_whole_and_dealt_evenly_and_the_budget_counts_steps(testbeds, count, seed):
    data, labels = testbeds[10_000].data, drawn(testbeds[10_000], count, "episodes", seed)
    episodes, labelled = np.unique(data.episode_ids[labels], return_counts=True)
    assert len(labels) == count
    assert (labelled != np.diff(data.episode_bounds)[episodes]).sum() <= 1
    assert np.ptp(np.bincount(data.demonstrator_ids[data.episode_bounds[episodes]], minlength=7)) <= 1
    assert set(labels) < set(drawn(testbeds[10_000], count + 50, "episodes", seed))


@pytest.mark.parametrize("labels_in", ["steps", "episodes"])
@pytest.mark.parametrize(("smaller", "larger"), [(2000, 3000), (10_000, 11_000)])
@given(count=st.integers(20, 200), seed=st.integers(0, 9))
def test_a_larger_dataset_keeps_the_labels(testbeds, labels_in, smaller, larger, count, seed):
    labels = drawn(testbeds[smaller], count, labels_in, seed)
    assert np.array_equal(labels, drawn(testbeds[larger], count, labels_in, seed))
    assert not np.array_equal(labels, drawn(testbeds[smaller], count, labels_in, seed + 1))
    assert set(labels) < set(drawn(testbeds[smaller], count + 900, labels_in, seed))


def test_a_small_variants_labels_come_from_every_demonstrator():
    with open_task("af/hopper/diverse-8000steps-v0", labels=100) as task:
        assert len(set(task.data.demonstrator_ids[task.grounding.labels.transitions])) == 6


def test_episodes_give_no_label_that_the_task_withholds():
    with open_task("af/swirl/diverse-3000steps-v0", labels=30, labels_in="episodes") as task:
        assert task.grounding.labels.observations.max() < 3


def test_a_small_part_of_a_task_gets_a_small_budget():
    subset = af_datasets.subset(GRID, "parts/few-v0", episodes=range(5), force=True)
    for dataset, steps in (("af/hopper/diverse-2000steps-v0", 2000), (subset.id, subset.total_steps)):
        with open_task(dataset) as task:
            assert task.grounding.labels_offered == np.ceil(steps / 10)
    assert evaluate("afscq", sized(300), seeds=[0], labels=31)["track"] == "with-actions"


@pytest.mark.parametrize("hidden", ["hide_rewards", "hide_ids"])
def test_rewards_or_ids_are_hidden_and_the_result_says_so(hidden):
    with open_task(sized(2000), **{hidden: True}) as task:
        result = task.test(lambda _: 0)
        for data in (task.data, task.grounding.labels.data):
            assert data.rewards.any() == data.has_rewards == (hidden != "hide_rewards")
            assert data.demonstrator_ids.any() == (hidden != "hide_ids")
    assert [key for key in ("hide_rewards", "hide_ids") if result[key]] == [hidden]
    assert result["return"] < 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels_in": "trajectories"}, "'steps' or 'episodes'"),
        ({"online_steps": -1}, "online steps"),
        ({"outside_data": True}, "one line"),
        ({"outside_data": "two\nlines"}, "one line"),
    ],
)
def test_a_bad_condition_is_refused(options, message):
    with pytest.raises(BenchError, match=message):
        open_task(GRID, **options)
