"""That the agents learn, on the real datasets. The seed is one that no published figure uses."""

import pytest

from af_agents import AgentError
from af_bench import evaluate


def run(agent, task, **settings):
    dataset = f"af/{task}-v0" if "/" in task else f"af/{task}/diverse-v0"
    return evaluate(agent, dataset, seeds=[100], settings=settings)


def test_the_decoder_tells_a_step_from_a_leap():
    assert run("afscq", "shared-leap")["score"] == pytest.approx(100)


@pytest.mark.parametrize("agent", ["afscq", "scql"])
def test_stitching_takes_the_step_that_nobody_took(agent):
    assert run(agent, "grid-stitch")["score"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("agent", "task"), [("afscq", "point-maze"), ("afscq", "point-maze-thin"), ("scql", "point-maze")]
)
def test_mazes_are_solved(agent, task):
    result = run(agent, task)
    assert result["success_rate"] >= 0.9
    assert result["reachability_precision"] >= 0.9


def test_without_a_certificate_the_plan_runs_into_walls():
    result = run("nocert", "point-maze")
    assert result["success_rate"] <= 0.1
    assert result["chosen_edge_precision"] < 0.5 < result["reachability_precision"]


def test_the_maze_is_solved_from_pixels():
    assert run("afscq", "point-maze-pixels", encoder_steps=200)["success_rate"] >= 0.8


@pytest.mark.parametrize("deployment", ["on-the-fly", "snap"])
def test_the_papers_recipe_learns(deployment):
    result = run(
        "afscq-paper",
        "distinct-actions",
        deployment=deployment,
        model_steps=400,
        critic_steps=1500,
        ensemble=2,
    )
    assert result["score"] >= 85


def test_the_controller_replaces_the_labels():
    result = run("afscq", "grid-stitch", actuator="controller")
    assert (result["score"], result["labels_used"], result["controller_used"]) == (
        pytest.approx(100),
        0,
        True,
    )


def test_without_any_grounding_the_agent_says_what_it_needs():
    with pytest.raises(AgentError, match="--labels"):
        evaluate("afscq", "af/grid-stitch/diverse-v0", labels=0)


def test_expectations_keep_off_the_ice_where_a_plain_graph_does_not():
    scores = {agent: run(agent, "grid-slip")["score"] for agent in ("afscq-diverse", "scql", "afscq")}
    assert min(scores["afscq-diverse"], scores["scql"]) >= 90
    assert scores["afscq"] < 70


@pytest.mark.parametrize("task", ["fork-choice", "fork-chance", "remote-tv", "noisy-tv", "aliased-actions"])
def test_diversity_tells_a_choice_from_a_lottery(task):
    result = run("afscq-diverse", task)
    assert result["score"] == pytest.approx(100)
    assert result["kernel_error"] < 0.1


@pytest.mark.parametrize("agent", ["afscq", "afscq-diverse"])
def test_one_demonstrator_forces_regret(agent):
    returns = [run(agent, f"{task}/single-3000steps")["return"] for task in ("fork-choice", "fork-chance")]
    assert 1 + 0.75 - sum(returns) >= 0.25 - 0.06


def test_continuity_carries_the_labels_across_the_swirl_but_not_over_water():
    joined, parted = run("afscq-diverse", "swirl"), run("afscq-diverse", "swirl-islands")
    assert joined["label_accuracy"] >= 0.95
    assert joined["score"] >= 90
    assert [
        result["seeds"][0]["diagnostics"]["share_unanchored"] for result in (joined, parted)
    ] == pytest.approx([0, 0.5], abs=0.05)


def test_bco_clones_an_expert():
    assert run("bco", "reacher/expert-10000steps")["score"] >= 80


SHORT = {"critic_steps": 800, "policy_steps": 1500}


def test_on_a_robot_the_planners_and_iql_beat_cloning():
    task, models = "half-cheetah/diverse-24000steps", {"inverse_steps": 800, "model_steps": 300}
    cloned = max(run(agent, task, policy_steps=1500)["score"] for agent in ("bc", "bco"))
    assert run("afscq", task, **SHORT, **models)["score"] >= 1.2 * cloned
    assert run("scql", task, **SHORT, **models)["score"] >= 1.2 * cloned
    assert run("iql", task, **SHORT)["score"] >= 1.2 * cloned


def test_the_proposer_learns_to_reach():
    assert (
        run("afscq", "reacher/expert-10000steps", planner="network", policy="proposer", **SHORT)["score"]
        >= 70
    )


@pytest.mark.parametrize(("agent", "task"), [("iql", "theorem-choice"), ("cql", "remote-tv")])
def test_the_q_learners_find_the_better_end(agent, task):
    assert run(agent, task, critic_steps=800, policy_steps=300)["score"] >= 90


def test_iql_does_not_go_in_circles():
    assert run("iql", "visible-actuator")["score"] >= 50
