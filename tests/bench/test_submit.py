"""The example agent's way to the leaderboard, and the entries that are already there."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from af_bench.errors import BenchError, RejectedError
from af_bench.records.results import summarise
from af_bench.site.standings import standings_under
from af_bench.submissions import verdicts
from af_bench.submissions.checking import check
from af_bench.submissions.entries import Entry, folders_under
from af_bench.submissions.names import folder_of
from af_bench.submissions.submitting import Request, submit
from af_bench.submissions.verifying import Verifier
from af_datasets.tasks.lookup import find_task
from benchmarks.baselines.publish import entries, separated_pairs
from helpers import REPOSITORY, afbench

COMMITTED = REPOSITORY / "leaderboard" / "submissions"
FOLDER = Path("leaderboard/submissions/grid/stitcher")
SUBMIT = ("submit", "stitcher:Stitcher", "grid", "--code", "https://example.org/stitcher")


def test_the_example_is_submitted_and_replays_without_its_code():
    example = Path(shutil.copy(REPOSITORY / "examples" / "stitcher.py", "."))
    assert afbench(*SUBMIT, "--task", "grid-stitch").stdout == f"{FOLDER}\n"
    example.unlink()
    assert next(check([FOLDER], None, 0, False, False)).verdict.status == "replayed"
    assert Entry.read(FOLDER).runs[0].score > 85


@pytest.mark.slow
def test_the_example_is_submitted_resumed_replayed_and_reproduced():
    example = Path(shutil.copy(REPOSITORY / "examples" / "stitcher.py", "."))
    assert afbench(*SUBMIT, "--task", "grid-stitch").stdout == f"{FOLDER}\n"
    assert "another name, agent or configuration" in afbench(*SUBMIT, "--set", "discount=0.5").stderr
    assert Entry.read(FOLDER).runs[0].score > 85

    done = afbench("verify", FOLDER, "--rerun", "--record")
    lacking = (
        "The entry is incomplete, and so is not ranked: it lacks 5 of the 10 runs of grid, on grid-slip."
    )
    assert (done.returncode, done.stdout) == (0, f"{FOLDER}: reproduced\n  {lacking}\n")
    assert "runs the submitter's code" in done.stderr
    assert verdicts.recorded(Entry.read(FOLDER)).status == "reproduced"

    honest = example.read_text()
    example.write_text(honest.replace("np.argsort(-worth", "np.argsort(worth"))
    done = afbench("verify", FOLDER, "--rerun")
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, f"{FOLDER}: not reproduced")

    example.write_text(honest)
    assert "grid-stitch/diverse-v0 is already in" in afbench(*SUBMIT).stderr
    assert verdicts.recorded(Entry.read(FOLDER)) is None
    example.unlink()
    assert afbench("verify", "leaderboard").stdout == f"{FOLDER}: replayed\n"


@pytest.mark.parametrize(("labels", "counted"), [(None, 64), (0, 0), (500, 500)])
def test_a_submission_counts_every_label_that_it_was_offered(labels, counted):
    request = Request("random", "grid", "dice", "", None, labels, None, {})
    folder = submit(request, ["grid-stitch"], "cpu", Path("entries"))
    (run,) = Entry.read(folder).runs
    assert (run.labels_used, run.track) == (counted, "with-actions" if counted > 64 else "action-free")
    if counted:
        path = folder / "submission.json"
        path.write_text(re.sub(r'"labels_used": \d+', '"labels_used": 0', path.read_text()))
        with pytest.raises(RejectedError, match="counts every label"):
            Entry.read(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"suite": "grids"}, "There are: core-state, core-pixels, challenge, grid"),
        ({"agent": "own:Agent"}, "--code"),
        ({"code": "javascript:alert(1)"}, "http or https"),
        ({"method": "../"}, "a letter or a digit"),
        ({"method": "AF-SCQ"}, "name of a built-in agent"),
        ({"curve": True, "labels": 5}, "takes no --labels"),
        ({"curve": True, "agent": "bc"}, "no agent with actions"),
        ({"probes": 501}, "at most 500"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(changes, message):
    request = vars(Request("random", "grid", "dice", "", None, None, None, {})) | changes
    with pytest.raises(BenchError, match=message):
        submit(Request(**request), None, "cpu", Path("entries"))
    assert not Path("entries").exists()


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        (lambda entry: entry["results"][0]["seeds"].pop(), "hand-picked seeds"),
        (lambda entry: entry["results"].append(entry["results"][0]), "more than one result"),
        (lambda entry: entry["results"][1]["settings"].update(k=5), "One configuration"),
        (lambda entry: entry["results"][0].update(probes_allowed=9999), "Budget exceeded"),
        (lambda entry: entry.update(suite="controls"), "not in the suite"),
        (lambda entry: entry.update(method="SCQL"), "Wrong name"),
        (lambda entry: entry.update(code="ftp://example.org"), "http or https"),
    ],
)
def test_a_submission_is_held_to_its_suite(tamper, reason):
    path = shutil.copytree(COMMITTED / "grid" / "afscq", Path("entry")) / "submission.json"
    entry = json.loads(path.read_text())
    tamper(entry)
    path.write_text(json.dumps(entry))
    with pytest.raises(RejectedError, match=reason):
        Entry.read(path.parent)


@pytest.mark.parametrize(
    ("method", "folder"),
    [("Señor Müller", "senor-muller"), ("Sen\u0303or_Müller!", "senor-muller"), ("β-VAE", "β-vae")],
)
def test_an_accented_name_keeps_a_readable_folder(method, folder):
    assert folder_of(method) == folder


@pytest.mark.parametrize("change", [{"adapt": True}, {"hide_ids": True}, {"online_steps": 5}])
def test_an_entry_is_not_continued_under_other_conditions(change):
    request = Request("random", "grid", "dice", "", None, None, None, {})
    submit(request, ["grid-stitch"], "cpu", Path("entries"))
    with pytest.raises(BenchError, match="another name, agent or configuration"):
        submit(replace(request, **change), None, "cpu", Path("entries"))


def test_a_curve_is_added_to_an_entry_and_counts_in_no_track(capsys):
    request = Request("random", "grid", "dice", "", None, None, None, {})
    submit(request, ["grid-stitch"], "cpu", Path("entries"))
    submit(replace(request, curve=True), ["grid-stitch"], "cpu", Path("entries"))
    assert "diverse-v0 is already in" in capsys.readouterr().err
    (standing,) = standings_under(Path("entries"))
    assert (standing.division, standing.checked) == ("action-free", "replayed")
    curve = standing.method.curve("af/grid-stitch/diverse-v0")
    assert {labels: len(scores) for labels, scores in curve.items()} == {16: 3, 64: 5, 256: 3}


def raise_score(point):
    for part in (point, *point["seeds"]):
        part.update({"return": 0.5, "score": find_task(point["dataset"]).score(0.5)})
    point.update(summarise(point["seeds"]))


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        (lambda entry: raise_score(entry["curve"][0]), "with 16 labels: Seed 0: Edited figure"),
        (lambda entry: entry["curve"][0]["seeds"].pop(), "hand-picked seeds"),
        (lambda entry: entry["curve"][0]["settings"].update(k=5), "One configuration"),
        (lambda entry: entry["curve"][0].update(labels_allowed=17), "at (16, 256) labels"),
        (lambda entry: entry["curve"][0].update(adapts=True), "side information"),
        (lambda entry: entry["curve"][0].update(dataset="af/grid-slip/diverse-v0"), "has no result"),
        (lambda entry: entry["curve"].append(entry["curve"][0]), "a point twice"),
    ],
)
def test_a_curve_is_verified_like_the_rest(tamper, reason):
    path = (
        shutil.copytree(REPOSITORY / "tests/releases/format-2/grid/curve", Path("entry")) / "submission.json"
    )
    entry = json.loads(path.read_text())
    tamper(entry)
    path.write_text(json.dumps(entry))
    (finding,) = check([path.parent], None, 0, False, False)
    assert finding.verdict.status == "rejected"
    assert reason in finding.verdict.notes[0]


def test_the_committed_verdicts_hold():
    paths = list(COMMITTED.glob("*/*.verdict.json"))
    assert paths
    for path in paths:
        assert verdicts.recorded(Entry.read(path.with_name(path.name.removesuffix(".verdict.json"))))


def test_the_committed_submissions_stay_small():
    """Their size in version 0.1.0. Past it, pack some entries."""
    assert sum(path.stat().st_size for path in COMMITTED.rglob("*") if path.is_file()) < 36_000_000


def test_the_committed_submissions_keep_the_rules():
    assert [Entry.read(folder) for folder in folders_under(COMMITTED)]


def test_the_core_entries_replay_from_a_clone():
    folders = [folder for suite in COMMITTED.glob("core-*") for folder in folders_under(suite)]
    assert [entry.folder for entry in map(Entry.read, folders) if entry.needs_archive()] == []

    # Chance has no rounding, so its traces can be made again on any machine.
    entry = Entry.read(COMMITTED / "core-state" / "afscq")
    with Verifier() as verifier:
        assert verifier.verdict(entry, entry.runs[:1]).status == "replayed"
    assert entry.runs[0].dataset == "af/chance/core-v0"


def test_paired_intervals_separate_half_of_the_baselines_on_core_state():
    apart, pairs = separated_pairs(list(entries("core-state").values()))
    assert pairs == 36
    assert pairs / 2 <= apart < pairs


def test_a_sample_of_the_committed_submissions_replays():
    """The robots' datasets take minutes to generate, so a maze stands for the MuJoCo suites."""
    folders = folders_under(COMMITTED / "grid") + folders_under(COMMITTED / "controls")
    findings = list(check(folders, sample=6, seed=0, rerun=False, record=False))
    assert [finding for finding in findings if not finding.verdict.stands] == []
    assert sum(finding.replayed for finding in findings) == 6

    entry = Entry.read(COMMITTED / "mujoco-state" / "afscq")
    (maze,) = [run for run in entry.runs if run.dataset == "af/point-maze/diverse-v0"]
    with Verifier() as verifier:
        assert verifier.verdict(entry, [maze]).stands
