import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from helpers import REPOSITORY, python, run_commands_of, samples_of


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    dist, site = tmp_path_factory.mktemp("dist"), tmp_path_factory.mktemp("site").resolve()
    subprocess.run(
        [sys.executable, "-m", "build", "-w", "-n", "-o", dist, REPOSITORY], check=True, capture_output=True
    )
    (wheel,) = dist.iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    return site


@pytest.fixture
def site(unpacked, monkeypatch):
    """New processes import from the wheel, and not from the checkout."""
    monkeypatch.setenv("PYTHONPATH", str(unpacked))
    return unpacked


def test_the_wheel_works_away_from_the_checkout(site):
    assert sorted(path.name for path in site.iterdir() if "dist-info" not in path.name) == [
        "af_agents",
        "af_bench",
        "af_datasets",
        "af_envs",
    ]
    assert {"suite.html", "sort.js"} <= {path.name for path in (site / "af_bench/site").rglob("*")}
    code = """
        import gymnasium as gym, af_envs
        print(af_envs.__file__, len(gym.make("AF/Hopper-v0").unwrapped.demonstrators()))
    """
    assert python(code).stdout == f"{site / 'af_envs' / '__init__.py'} 6\n"
    code = """
        from af_bench.comparing import sources
        print(sources.BASELINES_FILE.parents[2], sources.gather(["afscq"], "grid")[0][0].name)
    """
    assert python(code).stdout == f"{site} afscq\n"


@pytest.mark.usefixtures("site")
def test_the_tutorial_ends_in_a_comparison_that_shows_what_it_says():
    page = REPOSITORY / "docs" / "tutorial.md"
    Path("my_agent.py").write_text(samples_of(page)[-1])
    run_commands_of(page)
    lines = Path("paper/comparison.tex").read_text().splitlines()
    _, _, *cells = next(line for line in lines if line.startswith("my\\_agent:Planner &")).split(" & ")
    stitch, slip = (float(re.search(r"-?[\d.]+", cell.replace("$", ""))[0]) for cell in cells[:2])
    assert stitch > max(85, slip + 20)
