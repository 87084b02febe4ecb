"""An honest file of format 1 still verifies, and claiming that format gains nothing."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from af_bench import evaluate
from af_bench.comparing.rows import rows_of
from af_bench.comparing.sources import gather
from af_bench.errors import BenchError, RejectedError
from af_bench.records.results import summarise
from af_bench.site.standings import standings_under
from af_bench.submissions import verdicts
from af_bench.submissions.checking import check
from af_bench.submissions.coverage import incompleteness
from af_bench.submissions.entries import Entry
from af_bench.submissions.submitting import Request, submit
from af_bench.submissions.verdicts import OUTDATED, Verdict
from helpers import REPOSITORY, afbench

OLD, NEW = (REPOSITORY / f"tests/releases/format-{number}/grid/sample" for number in (1, 2))
FOLDER = Path("entries/grid/sample")


def entry_from(sample, run=None, seeds=None, **top):
    """A copy with these changes. The means follow from the seeds."""
    path = shutil.copytree(sample, FOLDER) / "submission.json"
    entry = json.loads(path.read_text())
    (result,) = entry["results"]
    if seeds:
        result["seeds"] = [seed | seeds for seed in result["seeds"]]
        result |= summarise(result["seeds"])
    result |= run or {}
    path.write_text(json.dumps(entry | top))
    return FOLDER


def old_traces_in_a_new_record():
    for path in entry_from(NEW).rglob("*.npz"):
        with np.load(path) as new, np.load(OLD / path.relative_to(FOLDER)) as old:
            arrays = dict(new) | {name: old[name] for name in ("format_version", "waypoints")}
        np.savez(path, **arrays)
    return FOLDER


@pytest.fixture(
    params=[
        pytest.param(lambda: entry_from(OLD), id="all of it"),
        pytest.param(lambda: entry_from(NEW, format_version=1), id="the submission"),
        pytest.param(lambda: entry_from(NEW, run={"format_version": 1}), id="a run"),
        pytest.param(old_traces_in_a_new_record, id="the traces"),
    ]
)
def outdated(request):
    return request.param()


def verdict(folder, record=False):
    (finding,) = check([folder], None, 0, rerun=False, record=record)
    return finding.verdict


def test_it_replays_and_gets_no_recorded_verdict(outdated):
    assert verdict(outdated) == Verdict(status="replayed", notes=[OUTDATED])
    assert verdict(outdated, record=True) == Verdict(status="refused", notes=[OUTDATED])
    assert not list(Path().rglob("*.verdict.json"))


def test_it_is_refused_on_the_leaderboard_even_outside_the_sample(outdated):
    folder = shutil.copytree(outdated, Path("proposed/leaderboard/submissions/grid/sample"))
    (link := folder.with_name("link")).symlink_to(outdated.absolute())
    findings = check([folder, link], 0, 0, rerun=False, record=False)
    assert [finding.verdict.status for finding in findings] == ["refused", "refused"]


def test_the_site_leaves_it_out_despite_a_verdict(outdated, capsys):
    verdicts.record(Entry.read(outdated), Verdict(status="reproduced", notes=[]))
    assert verdicts.recorded(Entry.read(outdated))
    assert standings_under(Path("entries")) == []
    assert OUTDATED in capsys.readouterr().err


def test_submit_adds_nothing_to_it_and_loses_nothing(outdated):
    def content():
        return {path: path.read_bytes() for path in outdated.rglob("*.*")}

    before = content()
    with pytest.raises(BenchError, match="run afbench submit again"):
        submit(Request("afscq", "grid", "sample", "", None, None, None, {}), None, "cpu", Path("entries"))
    assert content() == before


def test_the_command_says_so_anywhere_and_fails_on_the_leaderboard():
    done, lacking = afbench("verify", OLD), incompleteness(Entry.read(OLD).submission)
    assert (done.returncode, done.stdout) == (0, f"{OLD}: replayed\n  {OUTDATED}\n  {lacking}\n")
    folder = shutil.copytree(OLD, Path("leaderboard/submissions/grid/sample"))
    done = afbench("verify", "leaderboard/submissions")
    assert (done.returncode, done.stdout) == (1, f"{folder}: refused\n  {OUTDATED}\n  {lacking}\n")


def test_it_does_not_pass_for_a_built_in_agent():
    folder = entry_from(OLD, run={"agent": "mine:SCQL"}, method="SCQL", code="https://example.org")
    (method,), _, _ = gather([str(folder)], None)
    assert (verdict(folder).status, method.name) == ("replayed", "SCQL (mine:SCQL)")


@pytest.mark.parametrize(
    ("allowed", "counted", "track"),
    [(None, 64, "action-free"), (0, 0, "action-free"), (500, 500, "with-actions")],
)
def test_it_counts_every_label_that_it_was_offered(allowed, counted, track):
    folder = entry_from(OLD, run={"labels_allowed": allowed}, seeds={"labels_used": 0})
    (run,) = Entry.read(folder).runs
    assert (verdict(folder).status, run.labels_used, run.track) == ("replayed", counted, track)


@pytest.mark.parametrize("stated", [{}, {"adapts": False}])
def test_it_counts_as_adapting_whatever_it_states(stated):
    folder = entry_from(OLD, run=stated)
    (result,) = json.loads((folder / "submission.json").read_text())["results"]
    Path("result.json").write_text(json.dumps(result))
    for source in (str(folder), "result.json"):
        (row,) = rows_of(gather([source], None)[0])
        assert (row.division, row.runs[0].scores) == ("action-free + adapts", [100] * 5)


def test_its_precision_on_a_handful_of_edges_is_checked_and_flagged():
    for path in entry_from(OLD).rglob("*.npz"):
        with np.load(path) as stored:
            arrays = dict(stored) | {name: stored[name][:1] for name in ("edges", "edge_actions")}
        np.savez(path, **arrays)
    found = verdict(FOLDER)
    assert (found.status, "rests on a handful" in found.notes[-1]) == ("replayed", True)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"run": {"score": 99.0}}, "the mean over its seeds"),
        ({"seeds": {"reachability_precision": 0.5}}, "its trace gives 1.0"),
        ({"seeds": {"labels_used": 65}}, "Budget exceeded"),
        ({"run": {"dataset": "af/nowhere/diverse-v0"}}, "not in the suite"),
        ({"results": []}, "no result"),
    ],
)
def test_the_upgrade_hides_no_false_figure(changes, reason):
    found = verdict(entry_from(OLD, **changes))
    assert (found.status, reason in found.notes[0]) == ("rejected", True)


@pytest.mark.parametrize("changes", [{"run": {"precision_on_any_edges": True}}, {"outdated": False}])
def test_a_file_cannot_state_what_only_the_upgrade_sets(changes):
    with pytest.raises(RejectedError, match="may not have this key"):
        Entry.read(entry_from(NEW, **changes))


@pytest.mark.parametrize(
    ("entry", "adapting"),
    [
        ("mujoco-state/bco", 8),
        ("mujoco-state/afscq", 6),  # on the two point mazes it plans on a graph
        ("mujoco-state/bc-labels", 0),
        ("controls/bco", 0),  # whose actions are discrete
    ],
)
def test_a_run_of_format_2_counts_as_adapting_where_it_had_the_corrector(entry, adapting):
    runs = Entry.read(REPOSITORY / "leaderboard/submissions" / entry).runs
    assert sum(run.adapts for run in runs) == adapting


def test_a_small_variants_whole_budget_still_verifies_and_is_remarked_on():
    result = evaluate(
        "afscq", "af/grid-stitch/diverse-300steps-v0", seeds=[0], labels=64, out="run", pictures=False
    )
    assert result["track"] == "with-actions"
    for version, status, note in [
        (2, "replayed", "too many for so small"),
        (3, "rejected", "Budget exceeded"),
    ]:
        Path("run/result.json").write_text(
            json.dumps(result | {"format_version": version, "track": "action-free"})
        )
        found = verdict(Path("run"))
        assert (found.status, note in found.notes[0]) == (status, True)
