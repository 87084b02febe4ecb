"""Zarr, as PushT and Diffusion Policy write it."""

import json
import pickle
import shutil
from pathlib import Path

import numcodecs
import numpy as np
import pytest
import zarr

from af_datasets import DatasetError
from importing_helpers import episodes, imported, warnings

FRAMES = np.random.default_rng(0).integers(0, 256, (7, 8, 8, 3))


@pytest.fixture(autouse=True)
def replay(scratch_folder):
    root = zarr.open_group("replay.zarr", mode="w", zarr_format=2)
    root.create_array("data/state", data=np.arange(1.0, 8)[:, None], chunks=(2, 1))
    root.create_array("data/img", data=FRAMES.astype(np.float32), chunks=(3, 8, 8, 3))
    root["meta/episode_ends"] = np.array([3, 7])
    return root


def test_a_folder_its_parent_and_its_archive():
    shutil.make_archive("packed.zarr", "zip", "replay.zarr")
    for name in ("replay.zarr", ".", "packed.zarr.zip"):
        assert episodes(imported(name)) == [[1, 2, 3], [4, 5, 6, 7]]


def test_frames_stored_as_floats_become_bytes():
    observations = imported("replay.zarr", obs="data/img").arrays().observations
    assert (observations.dtype, np.array_equal(observations, FRAMES)) == (np.uint8, True)


def test_a_missing_chunk_is_named():
    Path("replay.zarr/data/state/1.0").unlink()
    assert "1 chunks of data/state are not there" in warnings(imported("replay.zarr"))


@pytest.mark.parametrize("ends", [[3, 9], [5, 3, 7]])
def test_ends_that_do_not_fit_are_refused(replay, ends):
    replay.create_array("meta/episode_ends", data=np.array(ends), overwrite=True)
    with pytest.raises(DatasetError, match="meta/episode_ends"):
        imported("replay.zarr")


def test_a_codec_that_is_not_installed_costs_only_its_own_array():
    described = Path("replay.zarr/data/img/.zarray")
    described.write_text(json.dumps(json.loads(described.read_text()) | {"compressor": {"id": "jpegxl"}}))
    assert len(episodes(imported("replay.zarr"))) == 2
    with pytest.raises(DatasetError, match="jpegxl"):
        imported("replay.zarr", obs="data/img")


def test_only_plain_codecs_are_run(replay):
    replay.create_array("data/state", data=np.ones(7), filters=[numcodecs.Base64()], overwrite=True)
    with pytest.raises(DatasetError, match="packed with base64, which is never run"):
        imported("replay.zarr")


class Bomb:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize("change", [{"compressor": {"id": "pickle"}}, {"filters": [{"id": "pickle"}]}])
def test_nothing_is_unpickled(change):
    described = Path("replay.zarr/data/state/.zarray")
    described.write_text(json.dumps(json.loads(described.read_text()) | {"compressor": None} | change))
    Path("replay.zarr/data/state/0.0").write_bytes(pickle.dumps(Bomb()))
    with pytest.raises(DatasetError, match="pickle"):
        imported("replay.zarr")
    assert not Path("unpickled").exists()
