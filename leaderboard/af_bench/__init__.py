"""The harness: fits an agent on a dataset and measures it in the simulator."""

import importlib
from typing import TYPE_CHECKING, Any

from af_bench.errors import BenchError, BenchWarning

if TYPE_CHECKING:
    from af_bench.running.harness import evaluate
    from af_bench.running.own_loop import open_task
    from af_bench.submissions.suites import suite_tasks

__all__ = ["BenchError", "BenchWarning", "evaluate", "open_task", "suite_tasks"]

# Imported on first use, to keep `afbench --help` quick.
_HOMES = {"evaluate": "running.harness", "open_task": "running.own_loop", "suite_tasks": "submissions.suites"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
