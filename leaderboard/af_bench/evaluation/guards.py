"""Keeps what somebody's code does wrong from spoiling a run."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from af_bench.errors import BenchError, warn

T = TypeVar("T")


@contextlib.contextmanager
def agent_code() -> Iterator[None]:
    """An exit would pass for success, and a change of folder would move every relative path."""
    try:
        with contextlib.chdir(Path.cwd()):
            yield
    except SystemExit as stop:
        raise BenchError(
            f"The agent's code called sys.exit({stop.code!r}), so there is no result. Return instead."
        ) from stop


def optional(method: str, cost: str, call: Callable[[], T]) -> T | None:
    """What an optional method gives. A fault in it costs `cost` and a warning, and not the run."""
    try:
        return call()
    except (Exception, SystemExit) as error:
        reason = str(error) if isinstance(error, BenchError) else f"{type(error).__name__}: {error}"
        warn(f"The agent's {method} failed, which costs {cost}. {reason}")
        return None
