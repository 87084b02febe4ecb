import subprocess
import sys
import zipfile
from pathlib import Path

from helpers import REPOSITORY, python


def test_the_wheel_works_away_from_the_checkout():
    subprocess.run(
        [sys.executable, "-m", "build", "-w", "-n", "-o", "dist", REPOSITORY], check=True, capture_output=True
    )
    (wheel,) = Path("dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
    assert sorted(path.name for path in Path("site").iterdir() if "dist-info" not in path.name) == [
        "af_agents",
        "af_bench",
        "af_datasets",
        "af_envs",
    ]
    assert {"suite.html", "sort.js"} <= {path.name for path in Path("site/af_bench/site").rglob("*")}
    code = """
        import gymnasium as gym, af_envs
        print(af_envs.__file__, len(gym.make("AF/Hopper-v0").unwrapped.demonstrators()))
    """
    site = Path("site").resolve()
    assert python(code, PYTHONPATH=str(site)).stdout == f"{site / 'af_envs' / '__init__.py'} 6\n"
    code = """
        from af_bench.comparing import sources
        print(sources.BASELINES_FILE.parents[2], sources.gather(["afscq"], "grid")[0][0].name)
    """
    assert python(code, PYTHONPATH=str(site)).stdout == f"{site} afscq\n"
