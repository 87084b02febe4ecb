"""GitHub's workflows: their syntax, and the judge's steps on a clone that plays a pull request."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from af_bench.submissions.packing import pack
from helpers import REPOSITORY, served

WORKFLOWS = REPOSITORY / ".github" / "workflows"
SAMPLE = REPOSITORY / "tests" / "releases" / "format-3" / "grid" / "sample"
ENTRY = Path("fork/leaderboard/submissions/grid/a new entry")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_finds_no_fault():
    done = subprocess.run(["actionlint", *WORKFLOWS.iterdir()], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def git(folder, *arguments):
    person = "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"
    return subprocess.check_output(["git", "-C", folder, *person, *arguments], text=True).strip()


def judged(change):
    """The step that fails, or None, with the output. The runner's own steps are played by a plain clone."""
    git(".", "init", "-q", "-b", "main", "upstream")
    git("upstream", "commit", "-q", "--allow-empty", "-m", "main")
    for clone in "fork", "runner":
        git(".", "clone", "-q", "upstream", clone)
    shutil.copytree(SAMPLE, ENTRY)
    Path("fork/sitecustomize.py").write_text("import os; os._exit(0)")  # it would pass any entry, if it ran
    change()
    git("fork", "add", "-A")
    git("fork", "commit", "-q", "-m", "entry")
    git("fork", "push", "-q", "origin", "HEAD:refs/pull/1/head")
    variables = os.environ | {
        "PROPOSED": git("fork", "rev-parse", "HEAD"),
        "RUNNER_TEMP": str(Path("temporary").absolute()),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    output = ""
    for step in yaml.safe_load((WORKFLOWS / "submissions.yml").read_text())["jobs"]["replay"]["steps"]:
        if "run" in step and step["name"] != "Install the checker":
            command = ["bash", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(command, cwd="runner", env=variables, capture_output=True, text=True)
            output += done.stdout
            if done.returncode:
                return step["name"], output
    return None, output


def edit_the_score():
    path = ENTRY / "submission.json"
    path.write_text(path.read_text().replace('"score": 100.0', '"score": 101.0'))


@pytest.mark.parametrize(
    ("change", "step", "message"),
    [
        (edit_the_score, "Replay the submissions that changed", "Edited figure"),
        (lambda: pack([ENTRY], Path("traces.zip")), "Replay the submissions that changed", "in an archive"),
        (ENTRY.with_suffix(".verdict.json").touch, "Leave verdicts to the maintainers", "verdict.json"),
    ],
)
def test_the_judge_fails_what_it_cannot_vouch_for(change, step, message):
    failed, output = judged(change)
    assert (failed, message in output) == (step, True)


@pytest.mark.skipif(not shutil.which("jq"), reason="jq is not installed")
@pytest.mark.parametrize("packed", [False, True])
def test_the_judge_replays_an_honest_entry(packed):
    with served(Path()) as address:
        failed, output = judged(lambda: packed and pack([ENTRY], Path("traces.zip"), f"{address}/traces.zip"))
    assert (failed, "a new entry: replayed" in output) == (None, True)
