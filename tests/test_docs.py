"""The manual's Python samples run, and its links lead somewhere."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from af_bench.sweeps.plan import read_jobs
from helpers import REPOSITORY, python, run_commands_of, samples_of, slow_except

PAGES = sorted([*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").rglob("*.md")])
HOW_TO = [page for page in PAGES if page.parent.name == "how-to"]
WITH_SAMPLES = [page for page in PAGES if samples_of(page) and page not in HOW_TO]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    slow_except(WITH_SAMPLES, *(page for page in WITH_SAMPLES if page.parent.name != "core")),
    ids=lambda page: page.name,
)
def test_samples_run(page):
    assert "Traceback" not in python(*samples_of(page)).stderr


@pytest.mark.parametrize(
    "page", slow_except(HOW_TO, REPOSITORY / "docs/how-to/larger-frames.md"), ids=lambda page: page.name
)
def test_a_how_to_page_runs_as_written(page):
    for name in re.findall(r"Save it as `(\w+\.py)`", page.read_text(encoding="utf-8")):
        Path(name).write_text(*samples_of(page))
    assert "Traceback" not in python(*samples_of(page)).stderr
    run_commands_of(page)


@pytest.mark.slow
def test_the_tuning_sweep_has_the_runs_that_its_page_counts():
    page = REPOSITORY / "docs/how-to/tuning.md"
    Path("tuning.toml").write_text(*samples_of(page, "toml"))
    jobs = read_jobs(Path("tuning.toml"))
    assert f"the {len(jobs)} runs" in page.read_text(encoding="utf-8")
    assert min(job.seed for job in jobs) == 100


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_measured_tables(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)
    assert not re.search(r"<!-- [\w-]+ -->\s*<!-- /", text)


def test_the_manual_builds_without_a_warning():
    command = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", REPOSITORY / "docs", "site"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "<msub>" in Path("site/agents/iql.html").read_text(encoding="utf-8")
    listed = re.findall(r'id="(af_[\w.]+)"', Path("site/api.html").read_text(encoding="utf-8"))
    for package in map(importlib.import_module, ("af_envs", "af_datasets", "af_agents", "af_bench")):
        assert {f"{package.__name__}.{name}" for name in package.__all__} <= set(listed)
