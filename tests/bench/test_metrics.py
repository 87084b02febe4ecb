"""The metrics, on cases whose answers are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from af_bench import BenchError, evaluate
from af_bench.evaluation.rollouts import evaluation_seed
from af_bench.evaluation.testbed import open_testbed
from af_bench.metrics.distances import nearest_distances, share_farther
from af_bench.metrics.latent_actions import recovery
from af_bench.metrics.reachability import audit_graph
from af_bench.records.results import interval

GRID = "af/grid-stitch/diverse-v0"
UP, RIGHT, DOWN, LEFT = range(4)


class Graph:
    """Accepts what `rule` picks of the true and the false edges of each state."""

    def __init__(self, testbed, rule):
        self.testbed, self.rule = testbed, rule
        self.rows = np.unique(testbed.representative)

    def successors(self, observation):
        source = cdist([observation], self.testbed.positions).argmin()
        others = self.rows[~self.testbed.is_near(self.testbed.positions[source], self.rows)]
        true = np.array([self.testbed.is_reachable(source, row) for row in others])
        return self.rule(others[true], others[~true])

    def action_toward(self, observation, row):
        return self.testbed.simulator.controller(self.testbed.positions[row] - observation)


def audited(dataset, rule):
    with open_testbed(dataset) as testbed:
        testbed.env.reset(seed=0)
        return audit_graph(testbed, Graph(testbed, rule), 0)


@pytest.mark.parametrize(
    "dataset", [GRID, "af/grid-slip/diverse-v0", "af/point-maze-thin/diverse-300steps-v0"]
)
def test_the_true_graph_has_precision_and_recall_one(dataset):
    audit = audited(dataset, lambda true, false: true)
    assert (audit.precision, audit.recall) == (1, 1)


@pytest.mark.parametrize(("planted", "precision"), [(1, 1 / 2), (3, 1 / 4)])
def test_a_planted_share_of_false_edges_shows(planted, precision):
    audit = audited(GRID, lambda true, false: np.concatenate([true, false[: planted * len(true)]]))
    assert (audit.precision, audit.recall) == (pytest.approx(precision, abs=0.005), 1)


def test_missing_edges_lower_the_recall_alone():
    counts = []
    audit = audited(GRID, lambda true, false: counts.append(len(true)) or true[:1])
    assert (audit.precision, audit.recall) == (1, pytest.approx(len(counts) / sum(counts)))


def test_repeating_an_edge_or_standing_still_earns_nothing():
    class Padded(Graph):
        def successors(self, observation):
            same_place = np.flatnonzero((self.testbed.positions == observation).all(axis=1))
            return np.concatenate([same_place, super().successors(observation)])

    with open_testbed(GRID) as testbed:
        graph = Padded(testbed, lambda true, false: np.array([true[0]] * 9 + [false[0]]))
        assert audit_graph(testbed, graph, 0).precision == 0.5


def test_an_empty_graph_has_no_precision():
    audit = audited(GRID, lambda true, false: [])
    assert (audit.precision, audit.recall) == (None, 0)


def test_a_row_outside_the_data_is_explained():
    with pytest.raises(BenchError, match="rows in data"):
        audited(GRID, lambda true, false: [-1])


def test_a_coins_outcome_is_no_edge():
    both = [
        audited(f"af/fork-{kind}/single-3000steps-v0", lambda true, false: [*true, *false])
        for kind in ("choice", "chance")
    ]
    assert both[0].realised.sum() - both[1].realised.sum() == 2


class Scripted:
    def __init__(self, script=()):
        self.script = script

    def fit(self, data, grounding, seed):
        self.data = data

    def reset(self):
        self.moves = iter(self.script)

    def act(self, observation):
        self.observation = observation
        return next(self.moves, UP)


def test_the_shortest_way_scores_100_and_what_does_not_apply_is_null():
    result = evaluate(
        Scripted, GRID, seeds=[0], settings={"script": [RIGHT] * 2 + [UP] + [RIGHT] * 7 + [UP] * 2}
    )
    assert [result[key] for key in ("return", "score", "success_rate")] == pytest.approx([0.89, 100, 1])
    assert (result["violation_proxy"], result["labels_used"], result["probes_used"]) == (0, 0, 0)
    for key in (
        "violation_proxy_latent",
        "reachability_precision",
        "reachability_recall",
        "chosen_edge_precision",
    ):
        assert result[key] is None


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_steps_in_the_closet_are_violations_whatever_the_encoders_scale(scale):
    class Hiding(Scripted):
        def encode(self, observations):
            return scale * observations

    result = evaluate(Hiding, GRID, seeds=[0], settings={"script": [RIGHT, RIGHT, UP, UP, LEFT]})
    assert result["violation_proxy"] == result["violation_proxy_latent"] == pytest.approx(56 / 60)


def test_chosen_edges_are_judged_by_where_the_step_landed():
    class AimingRight(Scripted):
        def successors(self, observation):
            return []

        def action_toward(self, observation, row):
            return RIGHT

        def chosen_successor(self):
            return cdist([self.observation + np.array([1, 0])], self.data.observations).argmin()

    result = evaluate(AimingRight, GRID, seeds=[0], settings={"script": [RIGHT, RIGHT, LEFT, LEFT] * 15})
    assert result["chosen_edge_precision"] == pytest.approx(0.5, abs=0.02)


def test_a_random_policy_scores_zero():
    assert evaluate("random", "af/fork-choice/single-3000steps-v0")["score"] == pytest.approx(0, abs=4)


def test_evaluation_seeds_are_new():
    assert (
        open_testbed(GRID).truth.seeds.max()
        < evaluation_seed(0, 0)
        < evaluation_seed(0, 999)
        < evaluation_seed(1, 0)
    )


def test_true_actions_recover_perfectly_in_any_order_but_only_in_one():
    with open_testbed("af/distinct-actions/single-v0") as testbed:
        true = np.eye(3)[testbed.truth.actions]
        renamed = true[:, [2, 0, 1]]
        assert recovery(testbed, testbed.simulator, renamed) == {
            "kernel_error": 0,
            "policy_error": 0,
            "label_accuracy": 1,
        }
        west = testbed.positions[testbed.data.rows, :1] < 3
        patchwork = recovery(testbed, testbed.simulator, np.where(west, renamed, true))
        assert [patchwork["label_accuracy"], patchwork["kernel_error"]] == pytest.approx(
            [1 - west.mean(), west.mean()]
        )
        assert recovery(testbed, testbed.simulator, np.full_like(true, 1 / 3))[
            "label_accuracy"
        ] == pytest.approx(1 / 3)
        with pytest.raises(BenchError, match="probabilities of shape"):
            recovery(testbed, testbed.simulator, true[1:])


def test_intervals_are_students():
    assert interval([1, 2, 3], is_share=False) == pytest.approx([2 - 2.4841, 2 + 2.4841], abs=1e-4)
    assert interval([0.5, 1], is_share=True) == [0, 1]
    assert interval([1], is_share=False) is None


@given(seed=st.integers(0, 99), dimensions=st.integers(1, 20))
def test_nearest_distances_are_exact(seed, dimensions):
    points, queries = np.split(np.random.default_rng(seed).normal(size=(4500, dimensions)), [4200])
    assert nearest_distances(points, queries) == pytest.approx(cdist(queries, points).min(axis=1), abs=1e-6)
    radius = np.mean(cdist(queries, points).min(axis=1))
    assert share_farther(points, queries, radius) == np.mean(cdist(queries, points).min(axis=1) > radius)
