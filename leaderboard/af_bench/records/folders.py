"""Where results go."""

import re
import tempfile
from pathlib import Path

from af_bench.errors import BenchError

RESULTS = Path("results")
SUBMISSIONS = Path("leaderboard/submissions")


def folder_for(root: Path, dataset: str, agent: str = "") -> Path:
    return root.joinpath(*(re.sub(r"[^\w-]+", "-", part) for part in (dataset.removeprefix("af/"), agent)))


def writable(folder: Path) -> Path:
    """Create the folder, and find out before the work and not after it whether it takes files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise BenchError(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from error
    return folder
