"""The harness: fits an agent on a dataset and measures it in the simulator."""

from typing import TYPE_CHECKING, Any

from af_bench.errors import BenchError

if TYPE_CHECKING:
    from af_bench.running.harness import evaluate

__all__ = ["BenchError", "evaluate"]


def __getattr__(name: str) -> Any:
    # Imported on first use, to keep `afbench --help` quick.
    if name != "evaluate":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from af_bench.running.harness import evaluate

    return evaluate
