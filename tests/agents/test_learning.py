"""That the agents learn, on their default settings. The seed is one that no published figure uses."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from af_agents import AgentError, agent_names, make_agent
from af_bench import evaluate
from af_bench.evaluation.testbed import open_testbed
from af_datasets import Grounding, Labels
from gymnasium_tasks import record_classic
from helpers import data_of, fitted, mean_return, slow_except


def dataset_of(task):
    return task if task.endswith("-v0") else f"af/{task}-v0" if "/" in task else f"af/{task}/diverse-v0"


def run(agent, task, **settings):
    return evaluate(agent, dataset_of(task), seeds=[100], settings=settings)


def scored(agent, task, episodes=5, **settings):
    """From a few episodes, and without the other metrics."""
    testbed = open_testbed(dataset_of(task))
    agent, criteria = fitted(agent, testbed, 100, **settings), testbed.criteria
    earned = mean_return(agent, testbed.env, episodes)
    return 100 * (earned - criteria.random_return) / (criteria.best_return - criteria.random_return)


EXPERT = "reacher/expert-5000steps"
# For each agent: a task that it learns quickly, the episodes to play, and the least score.
QUICKLY_LEARNED = {
    "afscq": ("grid-stitch", 5, 95),
    "afscq-paper": ("distinct-actions", 5, 75),
    "afscq-diverse": ("grid-stitch", 5, 95),
    "afscq-probed": ("grid-stitch", 5, 95),
    "nocert": ("grid-stitch", 5, 95),
    "nn": ("grid-stitch", 5, 95),
    "bco": (EXPERT, 20, 75),
    "bco-best": ("theorem-choice", 5, 90),
    "bc-labels": (EXPERT, 20, 75),
    "idm-iql": ("theorem-choice", 5, 90),
    "lapo": (EXPERT, 20, 75),
    "laom": (EXPERT, 20, 75),
    "scql": ("grid-stitch", 5, 95),
    "bc": (EXPERT, 20, 75),
    "bc-best": ("theorem-choice", 5, 90),
    "iql": ("theorem-choice", 5, 90),
    "cql": ("remote-tv/diverse-1000steps", 5, 90),
}


@pytest.mark.parametrize("agent", [name for name in agent_names() if name != "random"])
def test_every_agent_learns(agent):
    task, episodes, least = QUICKLY_LEARNED[agent]
    assert scored(agent, task, episodes) >= least


def test_the_decoder_tells_a_step_from_a_leap():
    assert run("afscq", "shared-leap")["score"] == pytest.approx(100)


@pytest.mark.parametrize("agent", ["afscq", "scql", "afscq-diverse"])
def test_stitching_takes_the_step_that_nobody_took(agent):
    assert run(agent, "grid-stitch")["score"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("agent", "task"),
    slow_except(
        [("afscq", "point-maze"), ("afscq", "point-maze-thin"), ("scql", "point-maze")],
        ("afscq", "point-maze-thin"),
    ),
)
def test_mazes_are_solved(agent, task):
    result = run(agent, task)
    assert result["success_rate"] >= 0.9
    assert result["reachability_precision"] >= 0.9


@pytest.mark.slow
def test_without_a_certificate_the_plan_runs_into_walls():
    result = run("nocert", "point-maze")
    assert result["success_rate"] <= 0.1
    assert result["chosen_edge_precision"] < 0.5 < result["reachability_precision"]


@pytest.mark.slow
def test_the_maze_is_solved_from_pixels():
    assert scored("afscq", "point-maze-pixels/diverse-5000steps") >= 75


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


@pytest.mark.slow
def test_expectations_keep_off_the_ice_where_a_plain_graph_does_not():
    scores = {agent: run(agent, "grid-slip")["score"] for agent in ("afscq-diverse", "scql", "afscq")}
    assert min(scores["afscq-diverse"], scores["scql"]) >= 90
    assert scores["afscq"] < 70


@pytest.mark.parametrize(
    "task",
    slow_except(
        ["fork-choice", "fork-chance", "remote-tv", "noisy-tv", "aliased-actions"],
        "fork-choice",
        "fork-chance",
    ),
)
def test_diversity_tells_a_choice_from_a_lottery(task):
    result = run("afscq-diverse", task)
    assert result["score"] == pytest.approx(100)
    assert result["kernel_error"] < 0.1


@pytest.mark.filterwarnings("ignore::af_agents.NotIdentifiableWarning")
@pytest.mark.parametrize("agent", ["afscq", "afscq-diverse"])
@pytest.mark.slow
def test_one_demonstrator_forces_regret(agent):
    returns = [run(agent, f"{task}/single-3000steps")["return"] for task in ("fork-choice", "fork-chance")]
    assert 1 + 0.75 - sum(returns) >= 0.25 - 0.06


@pytest.mark.slow
def test_continuity_carries_the_labels_across_the_swirl_but_not_over_water(monkeypatch):
    # No precision is read here, and trying the edges takes longer than all the rest.
    monkeypatch.setattr("af_bench.evaluation.testbed.TRIES", 1)
    joined, parted = run("afscq-diverse", "swirl"), run("afscq-diverse", "swirl-islands")
    assert joined["label_accuracy"] >= 0.95
    assert joined["score"] >= 90
    assert [
        result["seeds"][0]["diagnostics"]["share_unanchored"] for result in (joined, parted)
    ] == pytest.approx([0, 0.5], abs=0.05)


@pytest.mark.slow
def test_on_a_robot_the_best_demonstrator_is_worth_more_than_the_average():
    """With so little data, a clone of the best either runs well or fails, so its mean needs ten episodes."""
    task = "half-cheetah/diverse-12000steps"
    best = [scored(agent, task, episodes=10) for agent in ("bc-best", "bco-best", "afscq")]
    assert min(best) >= 1.2 * scored("bc", task, episodes=2)


@pytest.mark.slow
def test_a_latent_action_is_decoded_where_its_meaning_depends_on_the_pose():
    """On the left, an action moves the agent the other way. The demonstrator's is half its height."""
    rng = np.random.default_rng(0)
    states = rng.uniform(-1, 1, (2000, 2))
    actions = states[:, 1:] / 2 + rng.uniform(-0.5, 0.5, (2000, 1))
    data = data_of(list(np.stack([states, states + np.sign(states[:, :1]) * actions], axis=1)))
    learner = make_agent("lapo", focus=0, correction=0)
    learner.fit(data, Grounding(gym.spaces.Box(-1, 1), Labels(data, np.arange(200), actions[:200])), 100)
    taken = [learner.act(np.array([x, y])).item() for x in (-0.5, 0.5) for y in (-0.8, 0.8)]
    assert taken == pytest.approx([-0.4, 0.4] * 2, abs=0.12)


@pytest.mark.slow
def test_the_proposer_learns_to_reach():
    assert scored("afscq", EXPERT, episodes=20, policy="proposer", model_steps=200) >= 70


@pytest.mark.slow
def test_a_critic_learns_the_step_in_value_across_a_thin_wall():
    assert scored("idm-iql", "point-maze-thin", episodes=20) >= 70


@pytest.mark.parametrize("agent", ["cql", "iql"])
@pytest.mark.slow
def test_with_continuous_actions_the_q_learners_beat_the_data(agent):
    """One step that pays for moving against the state, by a demonstrator who moves at random."""
    states, actions = np.random.default_rng(0).uniform(-1, 1, (2, 1000, 1))
    data = data_of(
        list(np.stack([states, states + actions], axis=1)), -np.abs(actions + states / 2)[:, 0], True
    )
    learner = make_agent(agent)
    learner.fit(data, Grounding(gym.spaces.Box(-1, 1), Labels(data, np.arange(1000), actions)), 100)
    left, right = (learner.act(np.array([state])).item() for state in (-0.8, 0.8))
    assert 0.08 < left < 0.6
    assert -0.6 < right < -0.08


@pytest.mark.parametrize(
    ("agent", "task", "steps"), [("scql", "taxi", 20_000), ("afscq-diverse", "cartpole", 5000)]
)
@pytest.mark.slow
def test_gymnasiums_own_tasks_are_learned(agent, task, steps, root):
    assert scored(agent, record_classic(task, steps)) >= 80


@pytest.mark.slow
def test_where_nobody_is_good_everywhere_the_critic_beats_them_all():
    """The move is the action, and pays if it heads for 0. Each demonstrator knows that on one side only."""
    rng, who = np.random.default_rng(0), np.arange(3000) % 2
    states = rng.uniform(-1, 1, (3000, 1))
    knows = (states[:, 0] > -0.2) == (who == 0)
    actions = np.sign(states) * np.where(knows, -0.5, 0.5)[:, None] + rng.normal(0, 0.1, (3000, 1))
    data = data_of(
        list(np.stack([states, states + actions], axis=1)), -(actions * np.sign(states))[:, 0], True
    )
    data = replace(data, demonstrator_ids=who)
    grounding = Grounding(gym.spaces.Box(-1, 1), Labels(data, np.arange(200), actions[:200]))

    def directions(name, **settings):
        agent = make_agent(name, planner="network", model_steps=200, **settings)
        agent.fit(data, grounding, 100)
        return [np.sign(agent.act(np.array([state])).item()) for state in (-0.7, 0.7)]

    assert directions("afscq-diverse") == directions("afscq") == [1, -1]
    assert directions("afscq", focus=100) == [-1, -1]


def test_the_graph_planner_bears_a_sensor_that_is_noisy_and_jumps():
    testbed, rng = open_testbed("af/point-maze-thin/diverse-v0"), np.random.default_rng(100)

    def sensed(places):
        jumps = rng.random((*places.shape[:-1], 1)) < 0.03
        return np.where(jumps, rng.uniform(0, 12, places.shape), places + rng.normal(0, 0.05, places.shape))

    data, labels = (
        replace(testbed.data, observations=sensed(testbed.data.observations)),
        np.arange(0, 20_000, 300),
    )
    agent = make_agent("afscq")
    agent.fit(
        data, Grounding(testbed.env.action_space, Labels(data, labels, testbed.truth.actions[labels])), 100
    )
    assert mean_return(agent, gym.wrappers.TransformObservation(testbed.env, sensed, None), 5) >= 0.5
