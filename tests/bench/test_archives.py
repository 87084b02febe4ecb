"""Traces that are packed into an archive, and replayed from there."""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from af_bench import BenchError
from af_bench.records.traces import Trace
from af_bench.site.standings import standings_under
from af_bench.submissions import archives, verdicts
from af_bench.submissions.checking import check
from af_bench.submissions.entries import Entry
from af_bench.submissions.packing import pack
from af_bench.submissions.submitting import Request, submit
from helpers import REPOSITORY, afbench, served

RELEASES = REPOSITORY / "tests" / "releases"
FOLDER, ARCHIVE, TRACE = Path("entries/grid/sample"), Path("traces.zip"), "traces/grid-stitch/4.npz"


@pytest.fixture(autouse=True)
def entry():
    shutil.copytree(RELEASES / "format-3" / "grid" / "sample", FOLDER)


def verdict(archive=None, record=False):
    (finding,) = check([FOLDER], None, 0, False, record, archive and str(archive))
    return finding.verdict


def content(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_packed_entry_replays_from_its_archive_and_from_nothing_else():
    before = content(FOLDER)
    assert afbench("pack", "entries", "--out", ARCHIVE).returncode == 0
    assert sorted(path.name for path in FOLDER.iterdir()) == ["submission.json", "traces.json"]
    assert afbench("verify", FOLDER, "--traces", ARCHIVE).stdout.startswith(f"{FOLDER}: replayed")
    assert (verdict().status, "--traces" in verdict().notes[0]) == ("unchecked", True)

    shutil.unpack_archive(ARCHIVE, "entries")
    assert before.items() <= content(FOLDER).items()
    assert verdict().status == "replayed"


def test_an_address_is_fetched_only_when_the_caller_names_it():
    with served(Path()) as server:
        pack([FOLDER], ARCHIVE, address := f"{server}/{ARCHIVE}?download=1")
        assert (verdict().status, address in verdict().notes[0]) == ("unchecked", True)
        assert verdict(address).status == "replayed"
        with pytest.raises(BenchError, match="HTTP 404"):
            verdict(f"{server}/other.zip")


def test_an_archive_that_was_zipped_by_hand_serves_too():
    shutil.copytree(FOLDER, "My Files/copy")
    Path("My Files/copy/traces/._4.npz").write_text("what macOS adds")
    pack([FOLDER], ARCHIVE)
    listing = FOLDER / "traces.json"
    listing.write_text(listing.read_text(), encoding="utf-8-sig", newline="\r\n")  # as Notepad saves it
    assert verdict(shutil.make_archive("by-hand", "zip", ".", "My Files")).status == "replayed"


def test_a_changed_trace_is_never_replayed_in_place_of_the_listed_one():
    pack([FOLDER], ARCHIVE)
    shutil.unpack_archive(ARCHIVE, "changed")
    with Path("changed/grid/sample", TRACE).open("ab") as file:
        file.write(b" ")
    found = verdict(shutil.make_archive("changed", "zip", "changed"))
    assert (found.status, "lacks 1 of its traces" in found.notes[0]) == ("unchecked", True)
    shutil.copytree("changed", "entries", dirs_exist_ok=True)
    assert (verdict().status, "Edited trace" in verdict().notes[0]) == ("rejected", True)


def test_a_verdict_survives_packing_until_a_listed_hash_changes():
    assert verdict(record=True).status == "replayed"
    pack([FOLDER], ARCHIVE)
    assert [own.needs_archive for own in standings_under(Path("entries"))] == [True]
    listing = json.loads((FOLDER / "traces.json").read_text())
    listing["sha256"][TRACE] = "0" * 64
    (FOLDER / "traces.json").write_text(json.dumps(listing))
    assert verdicts.recorded(Entry.read(FOLDER)) is None
    assert standings_under(Path("entries")) == []


def test_a_sample_is_drawn_from_the_traces_at_hand():
    whole = shutil.copytree(FOLDER, FOLDER.with_name("whole"))
    pack([FOLDER], ARCHIVE)
    assert [own.replayed for own in check([FOLDER, whole], 2, 0, False, False)] == [0, 1]
    assert [own.verdict.status for own in check([FOLDER], 1, 0, False, False)] == ["unchecked"]


def test_kept_actions_replay_and_give_the_same_archive_again():
    request = Request("nn", "mujoco-state", "near", "", None, None, None, {})
    folder = submit(request, ["point-maze"], "cpu", Path("mazes"))
    whole = sum(map(len, content(folder / "traces").values()))
    assert afbench("pack", folder, "--out", ARCHIVE, "--keep-actions").returncode == 0
    assert not (folder / "traces").exists()
    assert sum(map(len, content(folder / "actions").values())) < whole / 2

    (finding,) = check([folder], 1, 0, False, False)
    assert (finding.verdict.status, finding.replayed) == ("replayed", 1)
    pack([folder], Path("again.zip"))
    assert Path("again.zip").read_bytes() == ARCHIVE.read_bytes()


def test_changed_actions_are_never_replayed_in_place_of_the_listed_trace():
    pack([FOLDER], ARCHIVE, keep_actions=True)
    assert [own.needs_archive for own in standings_under(Path("entries"))] == [False]
    kept = Trace.read(path := FOLDER / "actions/grid-stitch/4.npz")
    replace(kept, actions=(kept.actions + 1) % 4).write(path)
    assert not verdict().stands
    replace(kept, edges=kept.edges[1:], edge_actions=kept.edge_actions[1:]).write(path)
    assert (verdict().status, "does not give the listed trace" in verdict().notes[0]) == ("unchecked", True)
    assert verdict(ARCHIVE).status == "replayed"
    path.write_text("damaged")
    assert (verdict().status, "not a readable trace" in verdict().notes[0]) == ("rejected", True)


def test_the_actions_of_an_earlier_format_are_not_kept():
    shutil.copytree(RELEASES / "format-2/grid/sample", FOLDER.with_name("zeta"))
    before = content(Path())
    with pytest.raises(BenchError, match="without --keep-actions"):
        pack([Path("entries")], ARCHIVE, keep_actions=True)
    assert content(Path()) == before


def test_submit_goes_on_with_a_packed_entry():
    request = Request("random", "grid", "dice", "", None, 0, None, {})
    pack([submit(request, ["grid-stitch"], "cpu", Path("entries"))], ARCHIVE)
    (finding,) = check([submit(request, None, "cpu", Path("entries"))], None, 0, False, False, str(ARCHIVE))
    assert (finding.verdict.status, finding.replayed) == ("replayed", 2)


@pytest.mark.parametrize(
    ("other", "out", "address", "message"),
    [
        (None, FOLDER / "submission.json", None, "exists"),
        (None, ARCHIVE, "ftp://example.org/traces.zip", "http or https"),
        (None, FOLDER / "submission.json" / ARCHIVE, None, "Cannot write"),
        ("format-1/grid/sample", ARCHIVE, None, "format 1"),
    ],
)
def test_a_refused_packing_loses_nothing(other, out, address, message):
    if other:
        shutil.copytree(RELEASES / other, FOLDER.with_name("zeta"))
    before = content(Path())
    with pytest.raises(BenchError, match=message):
        pack([Path("entries")], out, address)
    assert content(Path()) == before


def test_a_bad_archive_gets_a_clear_error(monkeypatch):
    pack([FOLDER], ARCHIVE)
    Path("cut.zip").write_bytes(ARCHIVE.read_bytes()[:-30])
    with zipfile.ZipFile("bzip.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("0.npz", b"0")
    causes = {"cut.zip": "cut short", "none.zip": "No such file", "entries": "folder", "bzip.zip": "Deflate"}
    for source, cause in causes.items():
        with pytest.raises(BenchError, match=cause):
            verdict(source)
    monkeypatch.setattr(archives, "MOST_TRACES", 4)
    with pytest.raises(BenchError, match="more than 4 traces"):
        verdict(ARCHIVE)
