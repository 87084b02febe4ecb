"""A result of an earlier release states settings that have since been deleted. It stays of use."""

import json
import shutil
from pathlib import Path

import pytest

from af_bench import evaluate
from af_bench.comparing.sources import gather
from af_bench.submissions.checking import check
from af_bench.submissions.submitting import Request, submit
from helpers import REPOSITORY, slow_except

SAMPLE, GRID = REPOSITORY / "tests/releases/format-2/grid/sample", "af/grid-stitch/diverse-v0"


def run_stating(agent, **stated):
    result = evaluate(agent, GRID, seeds=[0], out="run", pictures=False)
    Path("run/result.json").write_text(json.dumps(result | {"settings": result["settings"] | stated}))
    return Path("run")


def verdict(folder, rerun):
    (finding,) = check([folder], None, 0, rerun=rerun, record=False)
    return finding.verdict


def test_submit_sets_its_entry_aside_whole_and_starts_again():
    folder = shutil.copytree(SAMPLE, Path("grid/sample"))
    submit(Request("afscq", "grid", "sample", "", None, None, None, {}), ["grid-stitch"], "cpu", Path())
    assert '"hindsight"' not in (folder / "submission.json").read_text()
    (earlier,) = Path("results").rglob("submission.json")
    assert earlier.read_bytes() == (SAMPLE / "submission.json").read_bytes()
    assert verdict(folder, rerun=False).status == verdict(earlier.parent, rerun=False).status == "replayed"


@pytest.mark.parametrize(
    ("deployment", "names"), [("on-the-fly", ["afscq"]), ("snap", ["afscq deployment=snap", "afscq"])]
)
def test_it_is_one_method_with_todays_runs_unless_the_setting_mattered(deployment, names):
    earlier = run_stating("afscq", deployment=deployment, hindsight=False)
    evaluate("afscq", GRID, seeds=[1], out="later", pictures=False)
    assert [method.name for method in gather([str(earlier), "later"], None)[0]] == names


@pytest.mark.parametrize("agent", slow_except(["afscq", "forks:Wary"], "afscq"))
def test_it_is_run_again_unless_the_setting_mattered(agent):
    assert verdict(run_stating(agent, hindsight=False), rerun=True).status == "reproduced"
    found = verdict(run_stating(agent, hindsight=True), rerun=True)
    assert (found.status, "no setting 'hindsight'" in found.notes[0]) == ("unchecked", True)
