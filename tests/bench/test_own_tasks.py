"""A task that somebody recorded gets every metric that its environment allows, in any later process."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import af_datasets
from af_bench import evaluate, open_task
from af_datasets.loading.obtaining import Stored
from helpers import afbench, slow_except

pytestmark = pytest.mark.usefixtures("root")

WORLDS = """
import gymnasium as gym
import numpy as np

class Line(gym.Env):
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Dict(at=gym.spaces.Box(-9, 9, (1,)), far=gym.spaces.Discrete(2))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = int(self.np_random.integers(-5, 0))
        return self.look(), {}
    def look(self):
        return {"at": np.array([self.at], np.float32), "far": int(self.at < 0)}
    def step(self, action):
        self.at = max(self.at + 2 * int(action) - 1, -9)
        return self.look(), -1.0, self.at == 5, False, {}
    def get_state(self):
        return self.at
    def set_state(self, state):
        self.at = state

gym.register("Line-v0", "worlds:Line", max_episode_steps=30)
"""


def balance(observation):
    return int(observation[2] + observation[3] > 0)


def in_a_fresh_process(agent, dataset, *options):
    done = afbench("run", agent, dataset, "--seeds", 0, "--json", "--out", "here", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


class LoggedSteps:
    """A graph of the logged steps, with the true action for each or its opposite."""

    def __init__(self, task, sign):
        labels = task.grounding.labels
        steps = zip(task.data.rows[labels.transitions] + 1, sign * labels.actions, strict=True)
        self.steps = dict(zip(map(bytes, labels.observations), steps, strict=True))

    def act(self, observation):
        return np.zeros(1)

    def successors(self, observation):
        return list(self.steps.get(bytes(observation), ())[:1])

    def action_toward(self, observation, row):
        return self.steps[bytes(observation)][1]

    def chosen_successor(self):
        return None


@pytest.fixture
def pendulum():
    """Records Gymnasium's inverted pendulum, and gives its better pilot and a random policy."""
    rng = np.random.default_rng(0)

    def pilot(noise):
        return lambda o: np.clip([o @ [0.5, 8, 0.8, 1.2] + noise * rng.normal()], -3, 3)

    pilots = [pilot(0.1), pilot(1.5)]
    af_datasets.record("lab/pendulum-v0", "InvertedPendulum-v5", pilots, steps=4000, label_budget=200)
    return pilots[0], lambda _: rng.uniform(-3, 3, 1)


@pytest.mark.slow
def test_gymnasiums_inverted_pendulum_is_learned_with_every_metric_and_a_replay(pendulum):
    result = in_a_fresh_process("afscq", "lab/pendulum-v0")
    assert (result["labels_used"], result["track"]) == (200, "action-free")
    assert result["score"] == pytest.approx(result["return"] / 10, abs=1)  # from about 5 to 1,000
    assert result["score"] >= 80
    assert result["reachability_precision"] >= 0.8
    assert afbench("verify", "here").stdout == "here: replayed\n"
    with open_task("lab/pendulum-v0") as task:
        assert task.test(pendulum[1])["violation_proxy"] > result["violation_proxy"]


def test_gymnasiums_inverted_pendulum_gets_scores_probes_and_a_precision(pendulum):
    pilot, wild = pendulum
    with open_task("lab/pendulum-v0", probes=2) as task:
        assert abs(task.test(wild)["score"]) < 1
        assert task.test(pilot)["score"] == pytest.approx(100, abs=1)
        labels = task.grounding.labels
        row, action = task.data.rows[labels.transitions[0]], labels.actions[0]
        assert [task.grounding.probe(row, row + 1, a) for a in (action, np.full(1, 3.0))] == [True, False]

    with open_task("lab/pendulum-v0", uses_actions=True) as task:
        logged = [task.validate(LoggedSteps(task, sign), episodes=1) for sign in (1, -1)]
    assert logged[0]["reachability_precision"] == 1 > 0.1 > logged[1]["reachability_precision"]


def test_a_dict_is_flattened_and_an_environment_with_get_state_is_restored(monkeypatch):
    Path("worlds.py").write_text(WORLDS)
    monkeypatch.syspath_prepend(".")
    walkers = [lambda seen: 1, lambda seen: seen["far"]]
    dataset = af_datasets.record("lab/line-v0", "worlds:Line-v0", walkers, steps=400)
    assert dataset.observation_space.shape == (3,)
    result = in_a_fresh_process("scql", "lab/line-v0")
    assert (result["score"], result["violation_proxy"]) == (pytest.approx(100, abs=5), 0)
    assert result["reachability_precision"] == 1


def test_an_environment_under_monitor_can_be_run():
    af_datasets.record("lab/pole-v0", Monitor(gym.make("CartPole-v1")), [balance], steps=1500)
    result = in_a_fresh_process("bc", "lab/pole-v0")
    assert (result["score"] > 50, result["reachability_precision"]) == (True, None)
    assert 0 <= result["violation_proxy"] < 1


@pytest.mark.parametrize("attached", [True, False])
def test_a_model_sees_what_its_vec_normalize_shows_it(attached, rough_references):
    normalised = VecNormalize(DummyVecEnv([lambda: gym.make("Pendulum-v1")]))
    normalised.obs_rms.mean[:], normalised.obs_rms.var[:] = 0.5, 0.01
    model = PPO("MlpPolicy", normalised if attached else "Pendulum-v1", seed=0, device="cpu")
    af_datasets.record("lab/swing-v0", "Pendulum-v1", [model if attached else (model, normalised)], steps=50)
    seen = af_datasets.load_arrays("lab/swing-v0").observations[:-1]
    actions = Stored.obtain("lab/swing-v0").ground_truth().actions
    assert actions == pytest.approx(
        model.predict(normalised.normalize_obs(seen), deterministic=True)[0], abs=1e-6
    )
    assert actions != pytest.approx(model.predict(seen, deterministic=True)[0], abs=1e-4)
    assert (normalised.obs_rms.mean == 0.5).all()


@pytest.mark.parametrize("name", slow_except(["GridStitch", "Reacher"], "GridStitch"))
def test_the_packages_own_demonstrators_are_recorded(name):
    demonstrators = gym.make(f"af_envs:AF/{name}-v0").unwrapped.demonstrators()
    af_datasets.record("lab/own-v0", f"af_envs:AF/{name}-v0", demonstrators, steps=1500)
    af_datasets.verify("lab/own-v0")
    catalog_task = af_datasets.tasks.lookup.find_task(
        f"af/{'grid-stitch' if 'Grid' in name else 'reacher'}/diverse-v0"
    )
    data = af_datasets.load_arrays("lab/own-v0")
    assert data.demonstrator_ids.max() + 1 == len(demonstrators)
    assert Stored.obtain("lab/own-v0").criteria().random_return == pytest.approx(
        catalog_task.random_return, rel=0.2
    )
    if name == "GridStitch":
        assert evaluate("afscq", "lab/own-v0", seeds=[0])["reachability_precision"] == 1
    else:
        best = Stored.obtain("lab/own-v0").criteria().best_return
        assert catalog_task.score(best) == pytest.approx(100, abs=5)
