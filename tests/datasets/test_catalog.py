"""What every dataset must be."""

import json
import re

import gymnasium as gym
import h5py
import minari
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import af_datasets
import af_envs
from af_datasets import DatasetError
from af_datasets.tasks.lookup import find_task, variant_id
from af_datasets.verifying.integrity import examine
from helpers import WITHOUT_EXTRA, python, slow_except

TASKS = [find_task(dataset_id) for dataset_id in af_datasets.catalog()]
OWN_REFERENCES = [
    task.id
    for task in TASKS
    if "pixels" not in task.name
    and not task.label_budgets
    and (task.mix in ("diverse", "play") or "layout_seed" in task.env_options)
]
ONE_OF_EACH_KIND = [
    f"af/{name}-v0"
    for name in (
        "grid-slip/diverse",
        "grid-slip-pixels/diverse",
        "fork-chance/single",
        "swirl/diverse",
        "point-maze/diverse",
        "point-maze-pixels/distracted",
        "hopper/diverse",
        "reacher-pixels/diverse",
        "tabletop-pixels/distracted",
        "chance/easy",
        "grounding/easy",
        "decoys-pixels/easy",
        "patchwork/easy",
        "decoys-pixels/core",
    )
]


@pytest.mark.parametrize("entry", slow_except(af_datasets.catalog(), *ONE_OF_EACH_KIND))
def test_plain_minari_reads_it_and_the_ground_truth_replays_it(entry):
    task = find_task(entry)
    dataset_id = variant_id(task.id, steps=120)
    folder = af_datasets.generate(dataset_id)
    assert examine(dataset_id).is_exact

    dataset, arrays = minari.load_dataset(dataset_id), af_datasets.load_arrays(dataset_id, frame_stack=1)
    episodes = list(dataset.iterate_episodes())
    assert dataset.action_space == gym.spaces.Discrete(1)
    assert dataset.total_steps == sum(map(len, episodes)) == len(arrays) == 120
    assert np.array_equal(np.concatenate([episode.observations for episode in episodes]), arrays.observations)
    for episode in episodes:
        assert len(episode.observations) == len(episode) + 1
        assert all(map(dataset.observation_space.contains, episode.observations))
        assert not episode.actions.any()
        assert {key: value.shape for key, value in episode.infos.items()} == {
            "demonstrator_id": (len(episode) + 1, 1)
        }
        assert (episode.terminations.astype(int) + episode.truncations).tolist() == [0] * (
            len(episode) - 1
        ) + [1]

    metadata = dataset.storage.metadata
    assert (metadata["ref_min_score"], metadata["ref_max_score"]) == (task.random_return, task.best_return)
    with dataset.recover_environment() as stored, dataset.recover_environment(eval_env=True) as evaluated:
        assert stored.observation_space == dataset.observation_space
        assert evaluated.observation_space.shape == af_datasets.load_arrays(dataset_id).observations.shape[1:]

    assert {path.name for path in folder.rglob("*.*")} == {"main_data.hdf5", "metadata.json", "manifest.json"}
    with h5py.File(folder / "data" / "main_data.hdf5") as file:
        assert set(file["episode_0"].attrs) == {"id", "total_steps"}
    texts = (folder / "manifest.json").read_text() + (folder / "data" / "metadata.json").read_text()
    # An option's seed names the environment. An episode's would give its actions away.
    assert set(re.findall(r"\w*seed", texts)) <= task.env_options.keys()


def test_every_environment_has_a_diverse_and_a_single_or_play_mix_or_an_easy_and_a_hard_one():
    mixes = {(task.env_id, task.mix): len(task.demonstrators) for task in TASKS}
    for env_id in af_envs.env_ids():
        if (env_id, "diverse") in mixes:
            assert mixes[env_id, "diverse"] >= 6
            assert mixes.get((env_id, "single")) == 1 or mixes[env_id, "play"] >= 6
        else:
            assert min(mixes[env_id, "easy"], mixes[env_id, "hard"]) >= 6


@pytest.mark.parametrize(
    "entry", slow_except(OWN_REFERENCES, "af/grid-slip/diverse-v0", "af/reacher/diverse-v0")
)
def test_reference_returns_are_the_measured_ones(entry):
    task = find_task(entry)
    with task.make_env() as env:
        sampled = hasattr(env.unwrapped, "reference_episodes")
        if sampled:
            env.unwrapped.reference_episodes //= 10
        measured = env.unwrapped.reference_returns(env.spec.max_episode_steps)
    allowance = 0.08 * (task.best_return - task.random_return) if sampled else 1e-6
    assert measured == pytest.approx((task.random_return, task.best_return), abs=allowance)


@pytest.mark.parametrize("name", ["grid-slip", "point-maze", "hopper"])
def test_pixel_data_shows_the_trajectories_of_the_state_data(name):
    states, pixels = (
        af_datasets.load_arrays(f"af/{form}/diverse-v0", steps=120) for form in (name, f"{name}-pixels")
    )
    assert np.array_equal(states.rewards, pixels.rewards)
    assert np.array_equal(states.episode_bounds, pixels.episode_bounds)


def test_a_time_out_is_never_a_termination():
    data = af_datasets.load_arrays("af/grid-stitch/diverse-v0")
    assert np.array_equal(data.terminations, data.rewards == 1)
    assert data.truncations.sum() > data.terminations.sum() > 0


def test_generation_is_deterministic_and_needs_no_torch(tmp_path):
    code = """
        import af_datasets, minari
        for name in ("grid-slip", "point-maze-pixels", "hopper"):
            dataset = af_datasets.load(f"af/{name}/diverse-v0", steps=120)
        print(len(minari.list_local_datasets()))
    """
    assert python(WITHOUT_EXTRA, code, MINARI_DATASETS_PATH=str(tmp_path)).stdout == "3\n"
    for path in tmp_path.rglob("manifest.json"):
        theirs = json.loads(path.read_text())
        assert theirs == json.loads(
            (af_datasets.generate(theirs["dataset_id"]) / "manifest.json").read_text()
        )


def test_the_environment_is_recovered_in_a_process_that_never_imported_ours():
    dataset_id = af_datasets.load("af/point-maze/single-v0", steps=120).id
    code = f"import minari; print(minari.load_dataset('{dataset_id}').recover_environment().reset()[0].shape)"
    assert python(code).stdout == "(2,)\n"


@given(steps=st.integers(1, 10**12), diversity=st.floats(-0.0, 1))
def test_a_variants_id_gives_back_its_values(steps, diversity):
    task = find_task(variant_id("af/grid-slip/diverse-v0", steps=steps, diversity=diversity))
    assert (task.steps, task.diversity) == (steps, diversity)


def test_a_misspelt_variant_is_not_ignored():
    with pytest.raises(TypeError, match=r"'step'.*steps"):
        af_datasets.load("af/grid-slip/diverse-v0", step=10)


def test_the_diversity_dial_brings_demonstrators_together():
    def spread(diversity):
        data = af_datasets.load_arrays("af/theorem-choice/diverse-v0", diversity=diversity)
        return np.ptp([data.rewards[data.demonstrator_ids == who].mean() for who in range(6)])

    assert [spread(0), spread(0.5), spread(1)] == pytest.approx([0, 0.5, 1], abs=0.2)
    clones, dialled = (
        af_datasets.load_arrays(f"af/theorem-choice/{mix}-v0") for mix in ("clones", "diversity0")
    )
    assert np.array_equal(clones.observations, dialled.observations)


@pytest.mark.parametrize(
    ("dataset_id", "options", "message"),
    [
        ("af/point-maze/divers-v0", {}, "Did you mean af/point-maze/diverse-v0"),
        ("../outside", {}, "There is no dataset"),
        ("af/grid-slip/diverse-v0", {"steps": 0}, "steps must be"),
        ("af/grid-slip/diverse-v0", {"diversity": float("nan")}, "between 0 and 1"),
        ("af/grid-slip/single-v0", {"diversity": 0.5}, "use af/grid-slip/diverse-v0"),
        ("af/grid-slip/diverse-10steps-v0", {"steps": 5}, "already names a variant"),
        ("af/grid-slip/diverse-diversity0-v0", {}, "Did you mean af/grid-slip/diversity0-v0"),
        ("af/grid-slip/diverse-v0", {"instance": 1}, "one fixed world"),
        ("af/chance/easy-v0", {"instance": -1}, "instance must be"),
        ("af/chance/easy-v0", {"distraction": 0.5}, "use a pixel task"),
        ("af/chance-pixels/easy-v0", {"distraction": 2}, "between 0 and 1"),
        ("af/grid-slip/diverse-10steps-20steps-v0", {}, "There is no dataset"),
    ],
)
def test_a_bad_request_is_explained_and_leaves_nothing(root, dataset_id, options, message):
    with pytest.raises(DatasetError, match=message):
        af_datasets.load(dataset_id, **options)
    assert not list(root.rglob("*"))


@pytest.mark.parametrize(
    ("dataset_id", "steps"),
    [
        ("af/grid-slip/clones-v0", 500),
        ("af/hopper/single-v0", 900),
        ("af/point-maze-pixels/distracted-v0", 120),
    ],
)
def test_content_does_not_depend_on_the_number_of_workers(root, dataset_id, steps):
    one, two = (
        (
            af_datasets.generate(dataset_id, steps=steps, workers=workers, force=True) / "manifest.json"
        ).read_text()
        for workers in (1, 2)
    )
    assert one == two


def test_a_batch_holds_whole_transitions():
    data = af_datasets.load_arrays("af/grid-stitch/diverse-v0")
    batch = data.sample(5000, np.random.default_rng(0))
    assert np.abs(batch.next_observations - batch.observations).sum(axis=1).max() == 1
    assert np.array_equal(batch.terminations, (batch.next_observations == (10, 10)).all(axis=1))
    assert np.array_equal(batch.terminations, batch.rewards == 1)
