import gymnasium as gym
import minari
import numpy as np
import pytest
from stable_baselines3 import PPO

import af_datasets
from af_datasets import DatasetError

pytestmark = pytest.mark.usefixtures("root")


def balance(observation):
    return int(observation[2] + observation[3] > 0)


def test_functions_and_sb3_models_are_recorded_without_their_actions(rough_references):
    model = PPO("MlpPolicy", "CartPole-v1", seed=0, device="cpu")
    dataset = af_datasets.record("lab/pole-v0", "CartPole-v1", [balance, lambda _: 0, model], steps=600)
    assert list(minari.list_local_datasets()) == ["lab/pole-v0"]
    assert not any(episode.actions.any() for episode in dataset)
    data = af_datasets.load_arrays("lab/pole-v0")
    assert np.bincount(data.demonstrator_ids) == pytest.approx([200, 200, 200], abs=30)
    assert (
        data.terminations[data.demonstrator_ids == 1].sum()
        > data.terminations[data.demonstrator_ids == 0].sum()
    )
    af_datasets.verify("lab/pole-v0")


@pytest.mark.parametrize(
    ("env_id", "action"),
    [("FrozenLake-v1", 1), ("Pendulum-v1", [0.5]), ("af_envs:AF/ReacherPixels-v0", [0.1, 0.2])],
)
def test_other_kinds_of_space_replay(env_id, action):
    assert af_datasets.record("lab/any-v0", env_id, {"steady": lambda _: action}, steps=60).total_steps == 60
    af_datasets.verify("lab/any-v0")


def test_an_environment_that_reuses_its_buffer():
    class Counter(gym.Env):
        observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            self.count = np.zeros(1, dtype=np.float32)
            return self.count, {}

        def step(self, action):
            self.count += 1
            return self.count, 0.0, False, False, {}

    (episode,) = af_datasets.record("counter-v0", Counter(), [lambda _: 0], steps=3)
    assert episode.observations.ravel().tolist() == [0, 1, 2, 3]
    assert episode.truncations.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("dataset_id", "env_id", "policies", "force", "message"),
    [
        ("lab/kept-v0", "CartPole-v1", [balance], False, "already exists"),
        ("lab/kept-v0", "CartPole-v1", [lambda _: 7], True, "outside Discrete"),
        ("lab/kept-v0/inner-v0", "CartPole-v1", [balance], False, "not a dataset id"),
        ("lab/no-version", "CartPole-v1", [balance], False, "not a dataset id"),
        ("../escape-v0", "CartPole-v1", [balance], False, "not a dataset id"),
        ("af/mine-v0", "CartPole-v1", [balance], False, "the catalog's"),
        ("lab/new-v0", "CartPole-v1", [], False, "at least one"),
        ("lab/new-v0", "CartPole-v1", ["policy.zip"], False, "neither a function"),
        ("lab/new-v0", "Blackjack-v1", [balance], False, "Flatten it"),
    ],
)
def test_a_mistake_is_explained_and_loses_nothing(dataset_id, env_id, policies, force, message):
    af_datasets.record("lab/kept-v0", "CartPole-v1", [balance], steps=10)
    with pytest.raises(DatasetError, match=message):
        af_datasets.record(dataset_id, env_id, policies, steps=20, force=force)
    assert list(minari.list_local_datasets()) == ["lab/kept-v0"]
    assert af_datasets.load("lab/kept-v0").total_steps == 10
