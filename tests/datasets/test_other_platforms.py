"""A downloaded dataset on a machine whose MuJoCo rounds differently."""

import json
from pathlib import Path

import numpy as np
import pytest

import af_datasets
from af_bench import evaluate, open_task
from af_bench.submissions.checking import check
from af_datasets import DatasetError
from af_datasets.loading.obtaining import Stored
from af_datasets.storage.manifest import file_sha256
from af_datasets.storage.store import LocalStore
from af_datasets.tasks import pins
from af_datasets.verifying.integrity import examine
from af_envs.rendering.gl import import_mujoco
from helpers import afbench

ID = "af/hopper/expert-400steps-v0"


@pytest.fixture
def rounding(monkeypatch):
    """Gives a function that sets by what share this platform's velocities are off after each step."""
    mujoco = import_mujoco()
    exact = mujoco.mj_step

    def set_to(share):
        def step(model, data, *rest, **named):
            exact(model, data, *rest, **named)
            data.qvel *= 1 + share

        monkeypatch.setattr(mujoco, "mj_step", step)

    return set_to


@pytest.fixture
def pinned(tmp_path, monkeypatch, rounding):
    """A small dataset that the catalog pins, downloaded on another platform. Gives its manifest."""
    manifest = Stored.obtain(ID).manifest
    af_datasets.export(ID, "whole")
    af_datasets.export(ID, "bare", ground_truth=False)
    hashes = {"content": manifest.content_sha256, "ground_truth": manifest.ground_truth_sha256}
    monkeypatch.setitem(pins.pins(), ID, hashes)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "root"))
    rounding(1e-9)
    manifest = Stored.obtain(ID, "bare").manifest
    assert manifest.origin == "pinned"
    return manifest


def fetch_truth():
    Stored.obtain(ID, "whole").ground_truth()


def forge_an_action(dataset_id):
    store = LocalStore(dataset_id)
    manifest = store.checked_manifest()
    truth = store.ground_truth(manifest)
    truth.actions[200] += 0.05
    truth.write(Path("forged.npz"))
    forged = manifest.model_copy(update={"ground_truth_sha256": file_sha256(Path("forged.npz"))})
    Path("forged.npz").rename(store.ground_truth_path(forged))
    forged.write(store.folder)


@pytest.mark.parametrize(
    ("share", "word"), [(1e-9, "1 replay only up to rounding"), (0.1, "1 cannot be replayed to their end")]
)
def test_a_pinned_copy_is_intact_however_it_replays(pinned, rounding, share, word, capsys):
    fetch_truth()
    rounding(share)
    af_datasets.verify(ID)
    told = capsys.readouterr().err
    assert f"this pinned copy is intact. Of 1 episodes, 0 replay exactly, and {word}" in told
    assert "--force" not in told


def test_a_pinned_copy_without_ground_truth_is_intact(pinned):
    assert "this pinned copy is intact. Nothing was replayed" in str(examine(ID))
    with pytest.raises(DatasetError, match="--ground-truth --mirror") as raised:
        af_datasets.subset(ID, "lab/part-v0")
    assert "--force" not in str(raised.value)


def test_a_wrong_action_is_still_told_from_rounding(pinned):
    fetch_truth()
    af_datasets.subset(ID, "lab/part-v0")
    assert af_datasets.verify("lab/part-v0") == 1
    for dataset_id, message in [("lab/part-v0", "does not replay at step 201"), (ID, "not the catalog's")]:
        forge_an_action(dataset_id)
        with pytest.raises(DatasetError, match=message):
            af_datasets.verify(dataset_id)


def test_a_recording_whose_state_cannot_be_set_may_drift(root, rounding, rough_references):
    sway = np.random.default_rng(0)
    af_datasets.record("lab/cheetah-v0", "HalfCheetah-v5", [lambda _: sway.uniform(-1, 1, 6)], steps=400)
    rounding(1e-9)
    assert "is intact. Of 1 episodes, 0 replay exactly, and 1 cannot" in str(examine("lab/cheetah-v0"))


def test_a_run_uses_a_whole_local_copy_until_the_pinned_ground_truth_comes(pinned, capsys):
    result = evaluate("random", ID, seeds=[0], out="run", pictures=False)
    local = Stored.at(LocalStore(ID).stand_in())
    assert (result["dataset_origin"], result["dataset_sha256"], result["ground_truth_sha256"]) == (
        "local-regeneration",
        local.manifest.content_sha256,
        local.manifest.ground_truth_sha256,
    )
    with open_task(ID, labels=400) as task:
        assert np.array_equal(task.data.observations, local.arrays().observations)
        assert np.array_equal(task.grounding.labels.actions, local.ground_truth().actions)
        assert not np.array_equal(task.data.observations, af_datasets.load_arrays(ID).observations)
    assert capsys.readouterr().err.count("Generating") == 1
    assert Stored.obtain(ID).manifest == pinned

    fetch_truth()
    assert evaluate("random", ID, seeds=[0])["dataset_origin"] == "pinned"
    assert next(check([Path("run")], None, 0, False, False)).verdict.status == "replayed"


def test_seeds_in_other_processes_run_on_the_same_copy(pinned, monkeypatch):
    # Here the mirror fails, and in the workers it would give the pinned ground truth.
    monkeypatch.setenv("AF_DATASETS_MIRRORS", "whole")
    monkeypatch.setattr("af_datasets.loading.obtaining.named_mirrors", lambda _: [])
    result = evaluate("random", ID, seeds=[0, 1], jobs=2)
    assert (result["dataset_origin"], Stored.obtain(ID).has_ground_truth) == ("local-regeneration", False)


def test_generating_by_force_keeps_an_intact_pinned_copy_and_replaces_a_damaged_one(pinned):
    store = LocalStore(ID)
    fetch_truth()
    af_datasets.generate(ID, force=True)
    assert (store.checked_manifest(), af_datasets.verify(ID)) == (pinned, 1)

    store.ground_truth_path(pinned).write_bytes(b"damaged")
    with pytest.raises(DatasetError, match="has been changed"):
        af_datasets.verify(ID)
    af_datasets.generate(ID, force=True)
    fetch_truth()
    assert store.checked_manifest() == pinned

    (store.folder / "data" / "main_data.hdf5").write_bytes(b"damaged")
    af_datasets.generate(ID, force=True)
    assert store.checked_manifest().origin == "local-regeneration"


def test_an_export_from_here_never_costs_a_mirror_its_pinned_files(pinned, tmp_path, monkeypatch):
    def offered():
        return json.loads(Path("whole/index.json").read_text())["datasets"][ID]

    truth = offered()["ground_truth"]
    with pytest.raises(DatasetError, match="generates other numbers"):
        af_datasets.export(ID, "new", ground_truth=True)
    af_datasets.export(ID, "whole")
    offer = offered()
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "empty"))
    af_datasets.export(ID, "whole")
    assert (offered(), offer["ground_truth"], Path("whole", truth["name"]).exists()) == (offer, truth, True)


@pytest.mark.slow
def test_with_glibcs_fused_multiply_add_switched_off(tmp_path, monkeypatch):
    dataset_id = "af/half-cheetah/diverse-3000steps-v0"
    af_datasets.export(dataset_id, "whole")
    af_datasets.export(dataset_id, "bare", ground_truth=False)
    downloaded = Stored.obtain(dataset_id).manifest.content_sha256
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "root"))
    monkeypatch.setenv("AF_DATASETS_MIRRORS", "bare")
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.cpu.hwcaps=-FMA,-AVX2")
    run = afbench("run", "random", dataset_id, "--seeds=0", "--json", "--no-files")
    assert run.returncode == 0, run.stderr
    if json.loads(run.stdout)["dataset_sha256"] == downloaded:
        pytest.skip("This machine rounds alike without it.")
    monkeypatch.setenv("AF_DATASETS_MIRRORS", "whole")
    assert "replay only up to rounding" in afbench("data", "verify", dataset_id).stdout
