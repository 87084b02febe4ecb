import minari
import numpy as np
import pytest
from torch.utils.data import DataLoader

import af_datasets
from af_agents.torch_data import TransitionDataset
from af_datasets import DatasetError
from af_datasets.loading.obtaining import Stored

PIXELS = "af/point-maze-pixels/diverse-300steps-v0"


def test_splitting_and_merging_gives_back_every_bit():
    whole = Stored.obtain(PIXELS).manifest
    af_datasets.subset(PIXELS, "parts/head-v0", episodes=range(3))
    af_datasets.subset(PIXELS, "parts/tail-v0", episodes=range(3, whole.episodes))
    merged = af_datasets.merge(["parts/head-v0", "parts/tail-v0"], "parts/joined-v0")
    joined = Stored.obtain(merged.id).manifest
    assert (joined.content_sha256, joined.ground_truth_sha256) == (
        whole.content_sha256,
        whole.ground_truth_sha256,
    )
    assert (
        merged.storage.metadata["ref_max_score"] == af_datasets.load(PIXELS).storage.metadata["ref_max_score"]
    )


def test_a_subset_by_demonstrator_still_replays():
    kept = af_datasets.subset(PIXELS, "parts/two-v0", demonstrators=["tourist", 0])
    whole, part = af_datasets.load_arrays(PIXELS), af_datasets.load_arrays(kept.id)
    assert Stored.obtain(kept.id).manifest.demonstrators == ["seeker", "tourist"]
    assert np.array_equal(
        part.observations[part.rows[part.demonstrator_ids == 1]],
        whole.observations[whole.rows[whole.demonstrator_ids == 2]],
    )
    assert af_datasets.verify(kept.id) == kept.total_episodes


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: af_datasets.subset(PIXELS, "parts/x-v0", demonstrators=["nobody"]), "Name one of these"),
        (lambda: af_datasets.subset(PIXELS, "parts/x-v0", episodes=[999]), "no episode 999"),
        (lambda: af_datasets.subset(PIXELS, "parts/x-v0", demonstrators=[1], episodes=[0]), "No episode"),
        (
            lambda: af_datasets.merge([PIXELS, "af/grid-slip/diverse-120steps-v0"], "parts/x-v0"),
            "differ in environments",
        ),
    ],
)
def test_an_impossible_edit_is_explained(edit, message):
    with pytest.raises(DatasetError, match=message):
        edit()


def test_with_its_actions_a_dataset_is_ordinary_minari():
    af_datasets.export_with_actions("af/point-maze/diverse-300steps-v0", "plain/maze-v0")
    dataset = minari.load_dataset("plain/maze-v0")
    assert dataset.action_space == dataset.recover_environment().action_space
    misses = np.concatenate([np.diff(episode.observations, axis=0) - episode.actions for episode in dataset])
    assert np.median(np.abs(misses)) < 1e-5


def test_a_data_loader_with_workers_sees_every_transition():
    data = af_datasets.load_arrays(PIXELS)
    batches = list(DataLoader(TransitionDataset(data), batch_size=64, num_workers=2))
    assert np.array_equal(
        np.concatenate([batch["next_observation"] for batch in batches]), data.observations[data.rows + 1]
    )
    assert np.array_equal(np.concatenate([batch["truncated"] for batch in batches]), data.truncations)


@pytest.mark.parametrize(
    ("task", "has_world"), [("af/chance/easy-v0", False), ("af/patchwork/easy-v0", True)]
)
def test_instances_merge_and_keep_their_demonstrators_apart(task, has_world):
    ids = [af_datasets.load(task, steps=200, instance=instance).id for instance in (0, 1)]
    merged = af_datasets.merge(ids, "parts/instances-v0", force=True)
    data, parts = af_datasets.load_arrays(merged.id), list(map(af_datasets.load_arrays, ids))
    assert np.array_equal(data.observations, np.concatenate([part.observations for part in parts]))
    assert not set(data.demonstrator_ids[:200]) & set(data.demonstrator_ids[200:])
    assert all(map(merged.observation_space.contains, data.observations))
    assert (merged.env_spec is not None) == has_world
