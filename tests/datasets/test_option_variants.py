"""An environment's own options give variants of a task, with its episodes and its reference returns."""

import numpy as np
import pytest

import af_datasets
from af_datasets import DatasetError
from af_datasets.loading.obtaining import Stored
from af_datasets.tasks.lookup import find_task, instance_id, variant_id, without_instance
from helpers import slow_except

CASES = [
    ("af/decoys-pixels/hard-v0", {"image_size": 224, "decoys": 0}, (224, 224, 3)),
    ("af/decoys/easy-v0", {"decoys": 1, "mimics": 1}, (4,)),
    ("af/decoys-pixels/easy-v0", {"likeness": 0.5}, (48, 48, 3)),
    ("af/reacher-pixels/diverse-v0", {"look": "textured", "ghosts": 1, "frame_stack": 2}, (64, 64, 6)),
    ("af/grid-slip-pixels/diverse-v0", {"background": "procedural"}, (64, 64, 3)),
]


@pytest.mark.parametrize(("task", "options", "shape"), slow_except(CASES, *CASES[:2]))
def test_only_what_is_observed_changes(task, options, shape):
    plain, varied = (Stored.obtain(af_datasets.load(task, steps=40, **own).id) for own in ({}, options))
    with varied.make_env() as env:
        assert env.observation_space.shape == varied.arrays().observations.shape[1:] == shape
    assert varied.manifest.content_sha256 != plain.manifest.content_sha256 or "frame_stack" in options
    assert varied.header().reference_returns == plain.header().reference_returns
    assert np.array_equal(varied.ground_truth().actions, plain.ground_truth().actions)
    assert np.array_equal(varied.arrays().rewards, plain.arrays().rewards)
    assert options.items() <= find_task(varied.manifest.dataset_id).env_options.items()


def test_an_option_that_a_task_already_has_gives_no_second_id():
    task = "af/reacher-pixels/diverse-v0"
    assert variant_id(task, image_size=64, ghosts=0, look="flat", frame_stack=3) == task


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("af/hopper/diverse-v0", {"decoys": 0}, "has no option decoys"),
        ("af/hopper/diverse-v0", {"image_size": 32}, "use a pixel task"),
        ("af/hopper-pixels/diverse-v0", {"image_size": 3}, "from 16 to 512"),
        ("af/hopper-pixels/diverse-v0", {"image_size": 32.5}, "must be an integer"),
        ("af/hopper-pixels/diverse-v0", {"look": "../up"}, "'flat' or 'textured'"),
        ("af/hopper-pixels/diverse-v0", {"background": "videos"}, "af_datasets.record"),
    ],
)
def test_a_bad_option_is_explained(task, options, message):
    with pytest.raises(DatasetError, match=message):
        af_datasets.load(task, **options)


@pytest.mark.parametrize("instance", [0, 100])
def test_the_quick_id_of_an_instance_is_its_variants(instance):
    task = "af/patchwork/easy-v0"
    assert instance_id(task, instance) == variant_id(task, instance=instance)
    assert without_instance(instance_id(task, instance)) == task
