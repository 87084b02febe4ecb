"""A last step without a next observation keeps its reward, and is no label, no dynamics and no edge."""

from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import af_datasets
from af_agents import agent_names, make_agent
from af_agents.torch_data import TransitionDataset
from af_bench import evaluate
from af_bench.evaluation.testbed import open_testbed
from af_bench.running.grounding import grounding_for
from helpers import mean_return
from importing_helpers import arrays, imported, returns

pytestmark = [
    pytest.mark.usefixtures("root", "rough_references"),
    pytest.mark.filterwarnings("ignore::af_agents.UnusedSettingWarning"),
    pytest.mark.filterwarnings("ignore::af_agents.NotIdentifiableWarning"),
]
QUICK = {"model_steps": 8, "inverse_steps": 4, "critic_steps": 60, "policy_steps": 20, "ensemble": 1}


class Corridor(gym.Env):
    """Only leaving it pays, and that takes the other action than getting to its end."""

    observation_space, action_space = gym.spaces.Box(-9, 9, (1,)), gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.at = 0
        return np.float32([0]), {}

    def step(self, action):
        leaves = self.at == 3 and action == 0
        self.at = 4 if leaves else min(max(self.at + 2 * int(action) - 1, 0), 3)
        return np.float32([self.at]), float(leaves), leaves, False, {}


@pytest.fixture
def stored(monkeypatch):
    """Random play in D4RL's layout."""
    monkeypatch.setattr("importing_helpers.Corridor", Corridor, raising=False)
    spec = gym.envs.registration.EnvSpec("Corridor-v0", "importing_helpers:Corridor", max_episode_steps=12)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    env, steps = gym.make(spec), []
    observation = env.reset()[0]
    for action in np.random.default_rng(0).integers(2, size=600):
        following, *outcome, _ = env.step(action)
        steps.append((observation, action, *outcome))
        observation = env.reset()[0] if any(outcome[1:]) else following
    keys = "observations", "actions", "rewards", "terminals", "timeouts"
    columns = dict(zip(keys, map(np.array, zip(*steps, strict=True)), strict=True))
    return arrays({"env": spec.id}, **columns)


def test_no_label_lacks_its_next_observation(stored):
    testbed = open_testbed(stored.manifest.dataset_id)
    assert not testbed.data.has_next.all()
    for uses_actions in (False, True):
        grounding = grounding_for(testbed, None, 0, 0, uses_actions)
        assert grounding.labels.transitions.tolist() == np.flatnonzero(testbed.data.has_next).tolist()
        assert (grounding.last_actions is not None) == uses_actions


class Peeker:
    """It reads no label."""

    uses_actions = True

    def fit(self, data, grounding, seed):
        self.action = int(grounding.last_actions.actions[0])

    def act(self, observation):
        return self.action


def test_last_actions_are_counted_like_labels(stored):
    result, data = evaluate(Peeker, stored.manifest.dataset_id, seeds=[0], pictures=False), stored.arrays()
    (seed,), terminal = result["seeds"], data.terminations.sum()
    assert (seed["labels_used"], seed["labels_offered"]) == (terminal, data.has_next.sum() + terminal)
    assert result["track"] == "with-actions"


def test_batches_hold_real_transitions_and_every_reward():
    named = {"observations": np.arange(6.0), "rewards": [1, 2, 4, 8, 16, 32], "timeouts": np.zeros(6)}
    data, rng = arrays(**named, terminals=[0, 0, 1, 1, 0, 1]).arrays(), np.random.default_rng(0)
    assert (data.observed.rewards.tolist(), data.observed.terminations.tolist()) == ([1, 6, 48], [0, 1, 1])
    for batch in (data.sample(50, rng), data.windows(50, 1, rng)):
        assert np.array_equal(batch.next_observations, batch.observations + 1)
        assert set(batch.rewards.ravel()) == {1, 6, 48}
    assert [item["next_observation"].item() for item in TransitionDataset(data)] == [1, 2, 5]


@pytest.mark.parametrize("name", [name for name in agent_names() if name != "random"])
def test_no_agent_learns_from_the_row_that_stands_in(stored, name):
    testbed = open_testbed(stored.manifest.dataset_id)
    data, known = testbed.data, make_agent(name).settings.model_dump()
    moved = data.observations.copy()
    moved[data.rows[~data.has_next] + 1] = -3

    def behaviour(own):
        agent = make_agent(name, **{key: value for key, value in QUICK.items() if key in known})
        agent.fit(own, grounding_for(testbed, None, 0, 0, getattr(agent, "uses_actions", False), own), 0)
        places = np.arange(4, dtype=np.float32)[:, None]
        aims = [row for place in places for row in getattr(agent, "successors", lambda _: [])(place)]
        assert not set(aims) & set(data.rows[~data.has_next] + 1)
        latents = getattr(agent, "latent_actions", lambda: None)()
        return [agent.act(place) for place in places], aims, np.asarray(latents).tolist()

    assert behaviour(data) == behaviour(replace(data, observations=moved))


def test_q_learning_gets_the_last_action_and_its_reward(stored):
    testbed, agent = open_testbed(stored.manifest.dataset_id), make_agent("iql", critic_steps=400)
    agent.fit(testbed.data, grounding_for(testbed, None, 0, 0, uses_actions=True), 0)
    assert mean_return(agent, testbed.env, 1) == 1


def test_a_planner_heads_for_the_last_logged_state(stored):
    testbed, agent = open_testbed(stored.manifest.dataset_id), make_agent("afscq")
    agent.fit(testbed.data, grounding_for(testbed, None, 0, 0), 0)
    assert [agent.act(np.float32([place])) for place in range(3)] == [1, 1, 1]


def test_the_harness_reads_latent_actions_of_the_observed_steps(stored):
    result = evaluate("bco", stored.manifest.dataset_id, seeds=[0], pictures=False, out=Path("run"))
    assert result["seeds"][0]["latent_action_fit"] > 0.9


def test_the_mark_survives_minari_editing_and_mirrors(stored, monkeypatch, tmp_path):
    name, data, paid = stored.manifest.dataset_id, stored.arrays(), returns(stored)
    marked = ["observation_missing" in episode.infos for episode in stored.minari()]
    assert (marked, stored.manifest.format_version) == (data.final_missing.tolist(), 2)
    assert [episode.rewards.sum() for episode in stored.minari()] == paid
    af_datasets.verify(name)
    af_datasets.subset(name, "lab/part-v0")
    af_datasets.export_with_actions(name, "lab/whole-v0")
    af_datasets.export([name], "mirror")
    copies = [af_datasets.load_arrays("lab/part-v0"), imported("lab/whole-v0").arrays()]
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "elsewhere"))
    for copy in [*copies, af_datasets.load_arrays(name, mirrors="mirror")]:
        assert np.array_equal(copy.has_next, data.has_next)
        assert np.array_equal(copy.terminations, data.terminations)
