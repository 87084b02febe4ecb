"""What the core suites promise beyond the contract of every dataset."""

from dataclasses import replace

import numpy as np
import pytest

import af_datasets
from af_agents import make_agent
from af_bench import open_task, suite_runs, suite_tasks
from af_bench.comparing.sources import gather
from af_datasets.tasks.lookup import find_task, instance_id, variant_id
from af_datasets.tasks.pins import pins
from af_datasets.verifying.integrity import examine
from benchmarks.admission.record import Case, Measured, recorded
from benchmarks.admission.rules import (
    CORE,
    TUNING,
    Best,
    SuiteAdmission,
    TaskAdmission,
    tells_apart,
    tuning_cases,
)
from benchmarks.admission.run import score_on
from helpers import afbench, slow_except

TASKS = [task for suite in CORE for task in suite_tasks(suite)]
CHANCE, GROUNDING, PATCHWORK, PLAY, TABLETOP, DISTRACTED, CHEETAH, DECOYS = TASKS


@pytest.mark.parametrize("suite", ["core-state", "core-pixels"])
def test_an_entry_runs_five_instances_at_three_budgets(suite):
    runs = suite_runs(suite)
    assert len(runs) == len(set(runs)) == 4 * 5 * 3
    for run in runs:
        task = find_task(run.dataset)
        assert task.instance == run.seed
        assert (task.labels_in == "episodes") == (suite == "core-pixels" or run.task == PLAY)
        assert run.labels in task.scaled_to(task.steps).label_budgets


@pytest.mark.parametrize("task", slow_except(TASKS, CHANCE, PLAY))
def test_an_instance_is_another_world_with_the_same_spaces_and_it_replays(task):
    first, second = (find_task(variant_id(task, steps=120, instance=own)) for own in (1, 2))
    assert examine(af_datasets.load(first.id).id).is_exact
    assert first.demonstrators != second.demonstrators
    with first.make_env() as one, second.make_env() as other:
        assert (one.observation_space, one.action_space) == (other.observation_space, other.action_space)
    seeds = [key for key in first.env_options if key.endswith("_seed")]
    assert "wiring_seed" in seeds
    assert ("look_seed" in seeds) == ("pixels" in task)
    assert {(first.env_options[key], second.env_options[key]) for key in seeds} == {(1, 2)}


@pytest.mark.parametrize(
    "dataset",
    slow_except(
        [PATCHWORK, PLAY, TABLETOP, CHEETAH]
        + [instance_id(task, own) for task in (CHANCE, GROUNDING, DECOYS) for own in range(5)],
        instance_id(CHANCE, 3),
    ),
)
def test_zero_is_the_better_of_acting_at_random_and_idling(dataset):
    task = find_task(dataset)
    allowance = 1e-6 if task.portable else 0.03 * (task.best_return - task.random_return)
    assert task.measured_returns() == pytest.approx((task.random_return, task.best_return), abs=allowance)


@pytest.mark.parametrize("suite", ["core-state", "core-pixels"])
def test_the_experts_return_is_within_the_bound_that_verify_applies(suite):
    for run in suite_runs(suite):
        task = find_task(run.dataset)
        assert task.best_return <= task.highest_return, task.id


def test_the_distracted_task_has_the_plain_ones_trajectories_and_labels():
    def opened(task):
        with open_task(variant_id(task, steps=200, instance=3), seed=3) as own:
            return own.data.observations[0], own.data.rewards, own.grounding.labels.actions

    (frame, *plain), (other, *distracted) = opened(TABLETOP), opened(DISTRACTED)
    assert all(map(np.array_equal, plain, distracted))
    assert np.abs(frame.astype(int) - other).mean() > 10


def test_an_agent_fitted_on_one_instance_fails_on_another():
    own, other = variant_id(GROUNDING, steps=15_000, instance=1), variant_id(GROUNDING, steps=120, instance=2)
    with open_task(own, uses_actions=True) as task:
        agent = make_agent("bc-best")
        agent.fit(task.data, task.grounding, seed=0)
    assert score_on(own, agent, seed=0) > 70
    assert score_on(other, agent, seed=0) <= 15


def test_one_command_generates_a_suite(root):
    done = afbench("data", "generate", "core-state", "--steps", "20", "--instance", "4")
    assert done.returncode == 0, done.stderr
    wanted = [variant_id(task, steps=20, instance=4) for task in suite_tasks("core-state")]
    assert done.stdout.split() == [str(root / dataset) for dataset in wanted]


@pytest.mark.parametrize("suite", CORE)
def test_a_suites_tasks_pass_admission_and_its_metrics_tell_agents_apart(suite):
    record = recorded()
    assert [TaskAdmission.of(record, task).failures() for task in suite_tasks(suite)] == [[]] * 4
    for metric in "violation_proxy", "reachability_precision":
        assert sum(tells_apart(record, task, metric) for task in suite_tasks(suite)) >= 2


# docs/core.md says why core-state's interval is too wide.
@pytest.mark.parametrize(("suite", "failures"), [("core-state", ["interval"]), ("core-pixels", [])])
def test_a_suites_best_baseline_is_ranked_on_the_pinned_datasets(suite, failures):
    admission = SuiteAdmission.of(recorded(), suite)
    assert admission.failures() == failures
    (entry,), _, _ = gather([admission.best.agent], suite)
    assert {run.dataset: run.dataset_sha256 for run in entry.runs} == {
        run.dataset: pins()[run.dataset]["content"] for run in suite_runs(suite)
    }


def test_the_runs_on_a_tuning_instance_share_one_dataset():
    copies = {(case.task, case.instance, own.dataset_sha256) for case, own in recorded().items()}
    assert len(copies) == len({copy[:2] for copy in copies})


PASSING = TaskAdmission(Best(70, ""), 30, Best(34, ""), Best(35, ""), 15, 34, (16, 64, 256), actions=4)


@pytest.mark.parametrize(
    ("changes", "failures"),
    [
        ({}, []),
        ({"ceiling": Best(69, "")}, ["ceiling"]),
        ({"labels_alone": 31}, ["labels alone"]),
        ({"largest": Best(34, "")}, ["within reach"]),
        ({"smallest": Best(35, "")}, ["room"]),
        ({"smallest": Best(35, ""), "needs_room": False}, []),
        ({"budgets": (16, 64, 255)}, ["budgets"]),
        ({"actions": 5}, ["budgets"]),
        ({"elsewhere": 16}, ["memorising"]),
        ({"short_agent": 35}, ["short agent"]),
    ],
)
def test_each_question_about_a_task_can_fail(changes, failures):
    assert replace(PASSING, **changes).failures() == failures


@pytest.mark.parametrize(
    ("best", "ranked", "margin", "failures"),
    [
        (60, 50, 8, []),
        (23, 23, 0, ["share of the ceiling"]),
        (61, 61, 0, ["share of the ceiling"]),
        (50, 61, 0, ["shift"]),
        (50, 50, 8.1, ["interval"]),
    ],
)
def test_each_question_about_a_suite_can_fail(best, ranked, margin, failures):
    assert SuiteAdmission(80, Best(best, ""), ranked, margin).failures() == failures


def test_a_metric_tells_agents_apart_only_by_a_gap_on_every_instance():
    flat = Measured(0, 0.1, None, None, "")
    record = {case: flat for instance in TUNING for case in tuning_cases(CHANCE, instance)}
    for instance in TUNING:
        assert not tells_apart(record, CHANCE, "violation_proxy")
        record[Case(CHANCE, instance, "lapo", 64)] = flat._replace(violation_proxy=0.6)
    assert tells_apart(record, CHANCE, "violation_proxy")
    assert not tells_apart(record, CHANCE, "reachability_precision")
