"""Ends worker processes with the process that started them, however that one ends.

The starter holds a file lock, which the operating system releases when it dies. A worker's parent id would
not do: on Windows it never changes, and in a virtual environment it is the id of a launcher in between.
"""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

_SECONDS_PER_LOOK = 0.2


@contextmanager
def lifeline() -> Iterator[Path]:
    """Gives what a worker passes to `end_with`. It holds until the block or this process ends."""
    with tempfile.TemporaryDirectory(prefix="af-lifeline-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "lock")
        with FileLock(path, thread_local=False):
            yield path


def end_with(path: Path) -> None:
    def watch() -> None:
        with FileLock(path).acquire(poll_interval=_SECONDS_PER_LOOK):
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
