"""A dataset is there whole or not at all, and damage never passes unnoticed."""

import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor

import minari
import numpy as np
import pytest

import af_datasets
from af_datasets import DatasetError
from af_datasets.storage.manifest import file_sha256
from af_datasets.storage.store import LocalStore
from helpers import python

ID = "af/grid-slip/diverse-200steps-v0"

# Dies without any clean-up at the given call, as under SIGKILL.
DIE_AT = """
    import os, pathlib, af_datasets, af_datasets.storage.minari_files as files
    calls = 0
    def fatal(function):
        def counted(*arguments):
            global calls
            calls += 1
            if calls == {call}:
                os._exit(9)
            return function(*arguments)
        return counted
    {target} = fatal({target})
    af_datasets.generate("{id}", force=True)
"""


@pytest.mark.parametrize(
    ("target", "call"), [("files._write_episode", 3), ("pathlib.Path.replace", 1), ("pathlib.Path.rename", 1)]
)
def test_a_killed_write_leaves_nothing_and_blocks_nothing(root, target, call):
    assert python(DIE_AT.format(target=target, call=call, id=ID), check=False).returncode == 9
    assert minari.list_local_datasets() == {}
    assert af_datasets.load(ID).total_steps == 200
    af_datasets.verify(ID)


@pytest.mark.parametrize(("target", "call"), [("files._write_episode", 3), ("pathlib.Path.rename", 2)])
def test_a_killed_replacement_keeps_the_old_dataset(root, target, call, capsys):
    af_datasets.generate(ID)
    capsys.readouterr()
    assert python(DIE_AT.format(target=target, call=call, id=ID), check=False).returncode == 9
    assert af_datasets.load(ID).total_steps == 200
    assert "Generating" not in capsys.readouterr().err


def test_concurrent_writers_generate_it_once(root):
    code = "import af_datasets; print(af_datasets.load('af/grid-stitch/diverse-v0').total_steps)"
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(python, [code] * 3))
    assert [run.stdout for run in runs] == ["10000\n"] * 3
    assert sum("Generating" in run.stderr for run in runs) == 1
    af_datasets.verify("af/grid-stitch/diverse-v0")


@pytest.mark.parametrize("pattern", ["main_data.hdf5", "metadata.json", "manifest.json", "*.npz"])
def test_any_changed_byte_is_caught(root, pattern):
    af_datasets.generate(ID)
    (path,) = root.rglob(pattern)
    original = path.read_bytes()
    for offset in np.linspace(0, len(original) - 1, 40, dtype=int):
        path.write_bytes(original[:offset] + bytes([original[offset] ^ 1]) + original[offset + 1 :])
        with pytest.raises(DatasetError, match=f"{path.name}.*--force"):
            af_datasets.verify(ID)
    af_datasets.generate(ID, force=True)
    af_datasets.verify(ID)


def test_loading_notices_damage_too(root):
    (af_datasets.generate(ID) / "data" / "main_data.hdf5").write_bytes(b"")
    with pytest.raises(DatasetError, match="has been changed"):
        af_datasets.load(ID)


def test_a_wrong_action_is_caught_by_the_replay_though_the_hashes_agree(root, tmp_path):
    store = LocalStore(af_datasets.load("af/point-maze/single-v0", steps=50).id)
    manifest = store.checked_manifest()
    truth = store.ground_truth(manifest)
    dataclasses.replace(truth, actions=truth.actions * (np.arange(50) != 2)[:, None]).write(
        tmp_path / "forged.npz"
    )
    forged = manifest.model_copy(update={"ground_truth_sha256": file_sha256(tmp_path / "forged.npz")})
    (tmp_path / "forged.npz").rename(store.ground_truth_path(forged))
    forged.write(store.folder)
    with pytest.raises(DatasetError, match="episode 0 does not replay at step 3"):
        af_datasets.verify(store.dataset_id)


def test_a_newer_format_is_refused_and_kept(root):
    folder = af_datasets.generate(ID)
    LocalStore(ID).checked_manifest().model_copy(update={"format_version": 99}).write(folder)
    with pytest.raises(DatasetError, match="Upgrade af-envs"):
        af_datasets.load(ID)
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == 99


def test_an_unusable_root_is_named(root):
    root.write_text("a file")
    with pytest.raises(DatasetError, match="MINARI_DATASETS_PATH"):
        af_datasets.load(ID)


def test_a_relative_root_works(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", "here")
    assert af_datasets.load(ID).total_steps == minari.load_dataset(ID).total_steps == 200
