import importlib
import json
import random
import sys
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation, NormalizeReward
from stable_baselines3 import PPO

import af_datasets
from af_datasets import DatasetError
from af_datasets.environments.flattening import as_arrays, numeric_parts
from af_datasets.environments.specs import if_trusted
from af_datasets.loading.obtaining import Stored
from helpers import afbench, python

pytestmark = pytest.mark.usefixtures("root")

WALKS = """
import gymnasium as gym
import numpy as np
from gymnasium import spaces

NOISE = np.random.default_rng(0)  # shared by all copies, and deaf to the seed of a reset

class Walk(gym.Env):
    observation_space, action_space = spaces.Box(-np.inf, np.inf, (1,), np.float64), spaces.Discrete(2)
    stride, prize = 1.0, 0.0

    def __init__(self, kind="exact"):
        self.kind, self.resets, self.own = kind, 0, np.random.default_rng(1)
        self.origin = NOISE.normal() if kind == "drawn once" else 0.0
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.resets += 1
        self.origin += NOISE.normal() if self.kind == "wandering" else 0.0
        self.x = self.origin + (min(self.resets, 50) if self.kind == "curriculum" else 0)
        return self.look(), {}
    def look(self):
        source = {"noisy": NOISE, "own generator": self.own, "global generator": np.random}.get(self.kind)
        return np.array([self.x + (source.normal(0, 0.01) if source else 0)])
    def step(self, action):
        self.x += self.stride * int(action)
        return self.look(), float(action) + self.prize * (self.x == 4), False, False, {}

class Sentence(spaces.Space):
    def contains(self, x):
        return isinstance(x, str)

class Told(Walk):
    observation_space = spaces.Dict(
        where=Walk.observation_space,
        order=Sentence(),
        about=spaces.Dict(name=spaces.Text(9), aim=spaces.Tuple([spaces.Text(3), spaces.Discrete(2)])),
    )
    def look(self):
        return {"about": {"aim": ("far", 1), "name": "Ada"}, "order": "go", "where": super().look()}

class Mute(Walk):
    observation_space = spaces.Dict(order=Sentence())

class Single(Walk):
    is_open = False
    def __init__(self):
        assert not Single.is_open, "the port is taken"
        super().__init__()
        Single.is_open = True
    def close(self):
        Single.is_open = False

class Scaled(gym.ObservationWrapper, gym.utils.RecordConstructorArgs):
    def __init__(self, env, scale=1.0):
        gym.utils.RecordConstructorArgs.__init__(self, scale=scale)
        gym.ObservationWrapper.__init__(self, env)
        self.scale = scale
    def observation(self, observation):
        return observation * self.scale

class Centred(gym.ObservationWrapper):
    total, count = 0.0, 1
    def observation(self, observation):
        self.total, self.count = self.total + observation, self.count + 1
        return observation - self.total / self.count

for name in ("Walk", "Told", "Mute", "Single"):
    gym.register(f"{name}-v0", f"walks:{name}", max_episode_steps=4, disable_env_checker=True)
"""
FORWARD = [lambda _: 1]


@pytest.fixture
def walks(monkeypatch, rough_references):
    Path("walks.py").write_text(WALKS)
    monkeypatch.syspath_prepend(Path.cwd())
    registered = set(gym.registry)
    yield importlib.import_module("walks")
    del sys.modules["walks"]
    for name in set(gym.registry) - registered:
        del gym.registry[name]


def notes_of(dataset):
    return " ".join(Stored.obtain(dataset.id).manifest.notes)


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
    [
        ("FrozenLake-v1", 1),
        ("Blackjack-v1", 0),
        ("Pendulum-v1", [0.5]),
        ("af_envs:AF/ReacherPixels-v0", [0.1, 0.2]),
    ],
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
    ],
)
def test_a_mistake_is_explained_and_loses_nothing(dataset_id, env_id, policies, force, message):
    af_datasets.record("lab/kept-v0", "CartPole-v1", [balance], steps=10)
    with pytest.raises(DatasetError, match=message):
        af_datasets.record(dataset_id, env_id, policies, steps=20, force=force)
    assert list(minari.list_local_datasets()) == ["lab/kept-v0"]
    assert af_datasets.load("lab/kept-v0").total_steps == 10


class Recurrent:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert episode_start is None or episode_start.tolist() == [state is None]
        count = 0 if state is None else state[0]
        return np.int64(count % 3 == 0), (count + 1,)


class Forwarding:
    def predict(self, observation, **options):
        return Recurrent().predict(observation, **options)


class KeepsItsOwnMemory:
    def predict(self, observation, episode_start=(True,), deterministic=False):
        self.count = 0 if episode_start[0] else self.count + 1
        return int(self.count % 3 == 0), None


class Narrow:
    def predict(self, state, deterministic):
        return int(state[0] == 0), {"value": 0.0}


@pytest.mark.parametrize(
    ("model", "rewards"),
    [
        (Recurrent(), [1, 0, 0, 1]),
        (Forwarding(), [1, 0, 0, 1]),
        (KeepsItsOwnMemory(), [1, 0, 0, 1]),
        (Narrow(), [1, 0, 0, 0]),
    ],
)
def test_a_model_remembers_within_an_episode_only(walks, model, rewards):
    dataset = af_datasets.record("lab/memory-v0", "Walk-v0", [model], steps=8)
    assert [episode.rewards.tolist() for episode in dataset] == [rewards] * 2
    assert dataset.storage.metadata["ref_max_score"] == sum(rewards)


def test_frozen_normalisers_keep_their_statistics_in_another_process(rough_references):
    observing = NormalizeObservation(gym.make("Pendulum-v1"))
    env = NormalizeReward(observing)
    env.reset(seed=0)
    for _ in range(50):
        env.step(np.float32([1]))
    observing.update_running_mean = env.update_running_mean = False
    dataset = af_datasets.record("lab/scaled-v0", env, [lambda _: [0.5]], steps=20)
    assert if_trusted(dataset.env_spec)
    code = """
        import af_datasets, numpy as np
        env = af_datasets.load("lab/scaled-v0").recover_environment()
        print([env.reset(seed=1)[0].tolist(), float(env.step(np.float32([1]))[1])])
    """
    assert json.loads(python(code).stdout) == [env.reset(seed=1)[0].tolist(), env.step(np.float32([1]))[1]]
    assert af_datasets.verify("lab/scaled-v0") == 1


@pytest.mark.parametrize("kind", ["exact", "noisy"])
@pytest.mark.parametrize("steps", [4, 40])
@pytest.mark.parametrize("wrapper", [NormalizeObservation, NormalizeReward, "Centred"])
def test_running_statistics_are_refused(walks, wrapper, steps, kind):
    env = gym.make("Walk-v0", kind=kind)
    if wrapper == "Centred" and kind == "noisy":  # only a replay can confirm a guess at its arguments
        assert not af_datasets.record("lab/drift-v0", walks.Centred(env), FORWARD, steps=steps).env_spec
        return
    wrapped = walks.Centred(env) if wrapper == "Centred" else wrapper(env)
    with pytest.raises(DatasetError, match=r"still updating|running statistics"):
        af_datasets.record("lab/drift-v0", wrapped, FORWARD, steps=steps)
    assert not minari.list_local_datasets()


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        ("exact", "scale", 1.001),
        ("exact", "stride", 2.0),
        ("exact", "prize", 5.0),
        ("exact", "_max_episode_steps", 3),
        ("exact", "action_space", spaces.Discrete(3)),
        ("noisy", "scale", 2.0),
        ("noisy", "stride", 2.0),
        ("global generator", "prize", 5.0),
    ],
)
def test_an_attribute_changed_after_construction_is_refused(walks, kind, name, value):
    env = walks.Scaled(gym.make("Walk-v0", kind=kind))
    assert env.spec  # which Gymnasium keeps from now on
    env.set_wrapper_attr(name, value)
    with pytest.raises(DatasetError, match="changed after construction"):
        af_datasets.record("lab/changed-v0", env, FORWARD, steps=8)


@pytest.mark.parametrize(
    "kind", ["exact", "noisy", "own generator", "global generator", "drawn once", "wandering", "curriculum"]
)
def test_an_environment_that_is_only_not_reproducible_keeps_its_score(walks, kind):
    env = walks.Scaled(gym.make("Walk-v0", kind=kind), scale=2.0)
    for attempt in range(3):
        dataset = af_datasets.record(f"lab/honest-v{attempt}", env, FORWARD, steps=8)
        assert dataset.recover_environment().scale == 2
        assert dataset.storage.metadata["ref_max_score"] == 4
    assert ("does not repeat" in notes_of(dataset)) == (kind != "exact")


def test_an_environment_that_opens_once_at_a_time_keeps_its_score(walks):
    dataset = af_datasets.record("lab/device-v0", "Single-v0", FORWARD, steps=8)
    assert (dataset.env_spec.id, dataset.storage.metadata["ref_max_score"]) == ("Single-v0", 4)
    assert "the port is taken" in notes_of(dataset)


def test_text_and_custom_spaces_are_left_out_and_keys_keep_their_order(walks):
    dataset = af_datasets.record("lab/told-v0", "Told-v0", [lambda seen: int(seen["order"] == "go")], steps=4)
    assert dataset[0].observations.tolist() == [[x, 0, 1] for x in range(5)]
    assert list(numeric_parts(walks.Told.observation_space)) == ["where", "about/aim/1"]
    assert all(
        f"'{path}' is left out" in notes_of(dataset) for path in ("order", "about/name", "about/aim/0")
    )
    evaluated = gym.make(if_trusted(dataset.env_spec))
    assert evaluated.observation_space == dataset.observation_space
    assert [evaluated.reset()[0].tolist(), evaluated.step(1)[0].tolist()] == [[0, 0, 1], [1, 0, 1]]
    with pytest.raises(DatasetError, match="holds no numbers"):
        af_datasets.record("lab/mute-v0", "Mute-v0", FORWARD, steps=4)


def test_an_unregistered_environment_with_text_can_be_evaluated(walks):
    dataset = af_datasets.record("lab/told-v0", gym.wrappers.TimeLimit(walks.Told(), 4), FORWARD, steps=4)
    assert dataset.recover_environment().reset()[0].tolist() == [0, 0, 1]


def test_gymnasiums_own_wrapper_flattens_what_it_can():
    pole = gym.make("CartPole-v1")
    assert as_arrays(pole) is pole
    assert type(as_arrays(gym.make("Blackjack-v1"))) is gym.wrappers.FlattenObservation


def test_stock_minigrid_is_recorded_and_run(rough_references):
    def to_the_goal(seen):
        return 1 if seen["image"][3, 5, 0] == 2 else 2  # turns right at a wall

    name = "minigrid:MiniGrid-Empty-5x5-v0"
    by_id = af_datasets.record("lab/minigrid-v0", name, [to_the_goal], steps=20)
    instance = af_datasets.record("lab/minigrid-v1", gym.make(name), [to_the_goal], steps=20)
    seen = gym.make(name).reset(seed=0)[0]
    for dataset in (by_id, instance):
        assert dataset[0].observations[0].tolist() == [1, 0, 0, 0, *seen["image"].ravel()]
        assert "'mission' is left out" in notes_of(dataset)
        assert af_datasets.verify(dataset.id) == 4
    done = afbench("run", "nn", "lab/minigrid-v0", "--seeds", 0, "--json", "--out", "here")
    assert json.loads(done.stdout)["score"] > 90, done.stderr


@pytest.mark.parametrize(
    "draw",
    [
        lambda env: env.action_space.sample(),
        lambda env: env.unwrapped.action_space.sample(),
        lambda _: [random.random()],
        lambda _: np.random.rand(1),  # noqa: NPY002
        lambda _: torch.rand(1).numpy(),
    ],
)
def test_one_seed_gives_one_dataset_and_leaves_the_callers_generators_alone(draw, rough_references):
    env = gym.wrappers.ClipAction(gym.make("Pendulum-v1", max_episode_steps=5))

    def states():
        generators = env.action_space.np_random, env.unwrapped.action_space.np_random
        legacy = np.random.get_state()  # noqa: NPY002
        shared = random.getstate(), legacy[1].tolist(), legacy[2:], torch.get_rng_state().tolist()
        return shared, [generator.bit_generator.state for generator in generators]

    def recorded(seed):
        draw(env)
        before = states()
        dataset = af_datasets.record(
            "lab/dice-v0", env, [lambda _: draw(env)], steps=10, seed=seed, force=True
        )
        assert states() == before
        actions = Stored.obtain(dataset.id).ground_truth().actions
        return actions.tolist(), dataset.storage.metadata["ref_max_score"]

    first, again, other = recorded(3), recorded(3), recorded(4)
    assert first == again
    assert first[0] != other[0]
    assert first[0][:5] != first[0][5:]
