"""afscq-probed's guarantee, and what it does when it cannot give one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from af_agents import AgentError, GraphWarning, load_agent, make_agent
from af_agents.algorithms.afscq_probed import calibrate, plan_success_bound
from af_agents.common.checkpoint import Checkpoint
from af_bench import evaluate
from af_bench.evaluation.testbed import Attempt, open_testbed
from af_bench.running.grounding import grounding_for
from af_bench.submissions.reading import read_submission
from af_datasets import Grounding
from helpers import REPOSITORY

SCORES, THRESHOLDS = np.linspace(0, 1, 5000), np.linspace(0.3, 1, 15)


def test_the_false_share_exceeds_its_bound_no_more_often_than_the_confidence_allows():
    # The share creeps past the bound, which is where a test is easiest to fool.
    false = np.random.default_rng(0).random(len(SCORES)) < 0.02 + 0.22 * SCORES
    chosen = [
        calibrate(
            SCORES, THRESHOLDS, lambda edge: not false[edge], 500, 0.1, 0.8, np.random.default_rng(seed)
        )
        for seed in range(400)
    ]
    shares = [false[found.threshold >= SCORES].mean() for found in chosen if found.threshold]
    assert len(shares) > 300
    assert 0 < sum(share > 0.1 for share in shares) <= binom.ppf(0.99, 400, 0.2)


@given(budget=st.integers(0, 300), rate=st.floats(0, 0.3), seed=st.integers(0, 99))
def test_the_budget_holds_and_every_failure_is_remembered(budget, rate, seed):
    false, tried = np.random.default_rng(seed).random(len(SCORES)) < rate, []
    probe = lambda edge: tried.append(edge) or not false[edge]  # noqa: E731
    found = calibrate(SCORES, THRESHOLDS, probe, budget, 0.1, 0.95, np.random.default_rng(seed))
    assert len(tried) <= budget
    assert found.refuted.tolist() == [edge for edge in tried if false[edge]]


def test_delta_is_refused_since_it_would_bound_the_other_kind_of_error():
    with pytest.raises(AgentError, match="set false_share"):
        make_agent("afscq-probed", delta=0.2)


def test_an_earlier_releases_delta_is_read_as_the_false_share():
    stored = REPOSITORY / "tests/releases/format-1/11-afscq-probed.safetensors"
    settings = load_agent(stored).settings
    assert (settings.delta, settings.false_share) == (None, Checkpoint(stored).settings["delta"])
    for agent, wanted in (
        ("afscq-probed", {"delta": None, "false_share": 0.1}),
        ("afscq-paper", {"delta": 0.1}),
    ):
        entry, _ = read_submission(REPOSITORY / f"leaderboard/submissions/grid/{agent}/submission.json")
        assert wanted.items() <= entry.results[0].settings.items()


def test_the_plan_bound_is_a_union_bound():
    assert [plan_success_bound(0.01, 10, 2), plan_success_bound(0.1, 20, 1)] == pytest.approx([0.8, 0])


def test_it_solves_the_thin_maze_within_its_promise():
    result = evaluate("afscq-probed", "af/point-maze-thin/diverse-v0", seeds=[100])
    assert 0 < result["probes_used"] <= 500
    assert min(result["success_rate"], result["reachability_precision"]) >= 0.9
    assert result["reachability_recall"] >= 0.4


def test_refuted_edges_are_dropped():
    testbed, refuted = open_testbed("af/point-maze-thin/diverse-v0"), set()

    def prober(source, target, action):
        if not (realised := testbed.try_once(Attempt(testbed.truth.states[source], action, target))):
            refuted.add((source, target))
        return realised

    labels, agent = (
        grounding_for(testbed, None, 0, 100).labels,
        make_agent("afscq-probed", false_share=0.3, certificate="residual", model_steps=5),
    )
    agent.fit(testbed.data, Grounding(testbed.env.action_space, labels, prober=prober, probe_budget=500), 100)
    edges = set(map(tuple, agent.fitted.plan.graph.certified_rows().tolist()))
    assert len(refuted) >= 10
    assert len(edges) > 10_000
    assert refuted.isdisjoint(edges)


def test_with_too_few_probes_it_abstains_says_so_and_still_acts():
    with pytest.warns(GraphWarning) as warned:
        result = evaluate("afscq-probed", "af/grid-stitch/diverse-v0", seeds=[100], probes=20)
    report = result["seeds"][0]["diagnostics"]
    assert ["abstains" in str(warned[0].message), "is empty" in str(warned[1].message)] == [True, True]
    assert (report["abstained"], report["edges"], report["fallback_steps"]) == (1, 0, report["steps"])
