"""What an export publishes of the ground truth, and what its downloader can do without it."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import af_datasets
from af_bench import BenchError, evaluate
from af_bench.cli import app

CATALOG, OWN = "af/grid-stitch/diverse-200steps-v0", "lab/own-v0"


def record(action=0):
    af_datasets.record(OWN, "CartPole-v1", [lambda _: action], steps=40, force=True)


def import_log():
    rows = "".join(f"{t // 5},{t / 10},{t % 3},0,0,{t % 2},1\n" for t in range(20))
    Path("log.csv").write_text(f"episode,a,b,c,d,action,reward\n{rows}")
    af_datasets.import_logs("log.csv", OWN, env="CartPole-v1", obs="a,b,c,d")


MAKERS = {
    "recorded": record,
    "imported": import_log,
    "edited": lambda: af_datasets.subset(CATALOG, OWN),
    "restorable": lambda: af_datasets.record(OWN, "AF/GridSlip-v0", [lambda _: 1], steps=40),
}


@pytest.fixture(autouse=True)
def _own_root(root, rough_references):
    pass


def published():
    """The datasets whose ground truth is in the mirror, once its files, index and sums agree on that."""
    offers = json.loads(Path("mirror/index.json").read_text())["datasets"]
    named = {name: offer["ground_truth"]["name"] for name, offer in offers.items() if offer["ground_truth"]}
    summed = {word for word in Path("mirror/SHA256SUMS").read_text().split() if word.endswith(".npz")}
    assert {path.name for path in Path("mirror").glob("*.npz")} == set(named.values()) == summed
    return set(named)


def afbench(line):
    done = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert done.exit_code == 0
    return done.output


@pytest.mark.parametrize(
    ("option", "expected"),
    [("", {CATALOG}), ("--ground-truth", {CATALOG, OWN}), ("--no-ground-truth", set())],
)
def test_the_command_publishes_ones_own_actions_only_when_told(option, expected):
    record()
    afbench(f"data export {CATALOG} {OWN} {option}")
    assert published() == expected


def test_exporting_again_withdraws_every_earlier_ground_truth(capsys):
    record()
    af_datasets.subset(OWN, "lab/own_too-v0")
    af_datasets.export([OWN, "lab/own_too-v0"], "mirror", ground_truth=True)
    Path("mirror/lab--own-v0.0123456789ab.ground-truth.npz").write_bytes(b"of an earlier recording")
    record(action=1)
    af_datasets.export(OWN, "mirror")
    assert published() == {"lab/own_too-v0"}
    assert capsys.readouterr().err.count("remove it there too") == 2


@pytest.mark.parametrize("kind", MAKERS)
def test_a_download_without_ground_truth_runs_without_labels_and_says_so(kind, tmp_path, monkeypatch):
    MAKERS[kind]()
    original = evaluate("random", OWN, seeds=[0], labels=0)
    af_datasets.export(OWN, "mirror")
    assert published() == set()
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "theirs"))
    monkeypatch.setenv("AF_DATASETS_MIRRORS", "mirror")
    for asked in ({}, {"labels": 4}, {"labels": 0, "probes": 1}):
        with pytest.raises(
            BenchError, match=f"author ran `afbench data export {OWN} --ground-truth`.*--labels 0"
        ):
            evaluate("random", OWN, seeds=[0], **asked)
    result = evaluate("random", OWN, seeds=[0], labels=0, out="run")
    assert (result["return"], result["labels_offered"]) == (original["return"], 0)
    assert result["violation_proxy"] == (
        None if kind in ("edited", "restorable") else original["violation_proxy"]
    )
    assert "is intact. Nothing was replayed" in afbench(f"data verify {OWN}")
    assert "Demonstrators" in afbench(f"data show {OWN}")


def test_a_ground_truth_that_was_published_gives_labels(root, tmp_path, monkeypatch):
    record()
    af_datasets.export(OWN, "mirror", ground_truth=True)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "theirs"))
    monkeypatch.setenv("AF_DATASETS_MIRRORS", "mirror")
    assert evaluate("random", OWN, seeds=[0])["labels_offered"] == 40
