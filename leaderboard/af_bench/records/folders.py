"""Where results go."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from af_bench.errors import BenchError

RESULTS = Path("results")
SUBMISSIONS = Path("leaderboard/submissions")
RESULT_FILE = "result.json"


def folder_for(root: Path, dataset: str, agent: str = "") -> Path:
    return root / folder_name(dataset.removeprefix("af/")) / folder_name(agent)


def folder_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "-", text)


@contextmanager
def disk_errors(folder: Path, more: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise BenchError(f"Cannot write to {folder}: {reason}. What it held is kept.{more}") from error


def writable(folder: Path) -> Path:
    """Create the folder, and find out before the work and not after it whether it takes files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise BenchError(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from error
    return folder
