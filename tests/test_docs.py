"""The manual's Python samples run, and its links lead somewhere."""

import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import REPOSITORY, afbench, python, slow_except

PAGES = sorted([*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").rglob("*.md")])


def samples_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), flags=re.DOTALL)


WITH_SAMPLES = list(filter(samples_of, PAGES))


@pytest.mark.parametrize(
    "page",
    slow_except(WITH_SAMPLES, *(page for page in WITH_SAMPLES if page.parent.name != "core")),
    ids=lambda page: page.name,
)
def test_samples_run(page):
    assert "Traceback" not in python(*samples_of(page)).stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_measured_tables(page):
    text = page.read_text(encoding="utf-8")
    assert all((page.parent / target).exists() for target in re.findall(r"\]\((?!http)([^)#]+)", text))
    assert not re.search(r"<!-- [\w-]+ -->\s*<!-- /", text)


def test_the_tutorial_ends_in_a_comparison_that_shows_what_it_says():
    page = REPOSITORY / "docs" / "tutorial.md"
    Path("my_agent.py").write_text(samples_of(page)[-1])
    for line in re.findall(r"^afbench (.*)", page.read_text(encoding="utf-8"), re.MULTILINE):
        done = afbench(*shlex.split(line))
        assert done.returncode == 0, done.stderr
    lines = Path("paper/comparison.tex").read_text().splitlines()
    _, _, *cells = next(line for line in lines if line.startswith("my\\_agent:Planner &")).split(" & ")
    stitch, slip = (float(re.search(r"-?[\d.]+", cell.replace("$", ""))[0]) for cell in cells[:2])
    assert stitch > max(85, slip + 20)


def test_the_manual_builds_without_a_warning():
    command = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", REPOSITORY / "docs", "site"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    listed = re.findall(r'id="(af_[\w.]+)"', Path("site/api.html").read_text(encoding="utf-8"))
    for package in map(importlib.import_module, ("af_envs", "af_datasets", "af_agents", "af_bench")):
        assert {f"{package.__name__}.{name}" for name in package.__all__} <= set(listed)
