"""The metrics, on cases whose answers are known."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from af_bench import BenchError, evaluate, open_task
from af_bench.evaluation.rollouts import evaluation_seed
from af_bench.evaluation.testbed import open_testbed
from af_bench.metrics.distances import nearest_distances, share_farther
from af_bench.metrics.latent_actions import recovery
from af_bench.metrics.reachability import audit_graph
from af_bench.records.results import interval

pytestmark = pytest.mark.usefixtures("one_process")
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


def fit_of(dataset, latents_from):
    """The metrics of an agent whose latent actions are made from the true ones."""
    with open_task(dataset) as task, open_testbed(dataset) as testbed:
        latents = latents_from(testbed.truth.actions, np.random.default_rng(0))
        policy = SimpleNamespace(act=lambda _: testbed.truth.actions[0], latent_actions=lambda: latents)
        return task.validate(policy, episodes=1)


def sixteen_codes(actions, rng):
    return 4 * rng.integers(4, size=len(actions)) + actions


@pytest.mark.parametrize(
    ("latents_from", "accuracy"),
    [
        (sixteen_codes, 1),
        (lambda actions, rng: np.eye(16)[sixteen_codes(actions, rng)], 1),
        (lambda actions, rng: np.column_stack([actions // 2 * 5000, actions % 2]), 1),
        (lambda actions, rng: actions[:, None] * 0.1 + rng.normal(0, 0.001, (len(actions), 1)), 1),
        (lambda actions, rng: np.arange(len(actions)), None),  # it would be perfect on what it was fitted to
    ],
)
def test_a_probe_reads_discrete_actions_from_codes_of_any_kind(latents_from, accuracy):
    measured = fit_of(GRID, latents_from)
    assert measured["kernel_error"] is None
    fit = measured["latent_action_fit"]
    assert fit == pytest.approx(accuracy, abs=0.01) if accuracy else fit < 0.5


@pytest.mark.parametrize(("noise", "explained"), [(0, 1), (1, 1 / 2), (1000, 0)])
def test_a_probe_explains_the_share_of_continuous_actions_that_is_not_noise(noise, explained):
    def mixed(actions, rng):
        white = np.linalg.svd(actions - actions.mean(axis=0), full_matrices=False)[0] * len(actions) ** 0.5
        return (white + noise * rng.normal(size=white.shape)) @ rng.normal(size=(2, 7)) + 3

    fit = fit_of("af/point-maze/diverse-v0", mixed)["latent_action_fit"]
    assert fit == pytest.approx(explained, abs=0.04)


class Replaying(Scripted):
    """Accepts each state's logged steps. From some states it also accepts a jump that cannot be made."""

    def __init__(self, jumping=0, keeping=1000, claims=None):
        super().__init__()
        self.jumping, self.keeping, self.claims = jumping, keeping, claims

    def fit(self, data, grounding, seed):
        self.data, self.controller, self.asked = data, grounding.controller, 0

    def successors(self, observation):
        distances = cdist([observation], self.data.observations)[0]
        logged = self.data.rows[distances[self.data.rows] == 0] + 1
        self.asked += 1
        return [*logged, *[distances.argmax()] * (self.asked <= self.jumping)] * (self.asked <= self.keeping)

    def action_toward(self, observation, row):
        return self.controller(self.data.observations[row] - observation)

    def reset(self):
        super().reset()
        self.aims = iter([0, 0, None] * 20)

    def chosen_successor(self):
        return next(self.aims)

    def report(self):
        return {"edges": self.claims} if self.claims else {}


def test_logged_steps_cannot_hide_false_novel_edges():
    plain, jumping = (evaluate(Replaying, GRID, seeds=[0], settings={"jumping": n}) for n in (0, 25))
    assert (plain["reachability_precision"], plain["novel_edge_share"]) == (1, 0)
    assert (plain["novel_edge_precision"], plain["fallback_share"]) == (None, pytest.approx(1 / 3))
    assert jumping["edges_audited"] == plain["edges_audited"] + 25
    assert jumping["novel_edge_precision"] == 0
    assert jumping["novel_edge_share"] == pytest.approx(25 / jumping["edges_audited"])
    assert jumping["reachability_precision"] == pytest.approx(1 - jumping["novel_edge_share"])


@pytest.mark.parametrize(("claims", "precision"), [(None, None), (900, None), (4, 1)])
def test_a_handful_of_edges_gives_a_precision_only_if_they_are_the_graph(claims, precision):
    result = evaluate(Replaying, GRID, seeds=[0], settings={"keeping": 1, "claims": claims})
    assert (1 <= result["edges_audited"] <= 4, result["reachability_precision"]) == (True, precision)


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
