"""Action-free Minari datasets: load, generate, record, import, edit, publish and verify them."""

import importlib
from typing import TYPE_CHECKING, Any

from af_datasets.errors import DatasetError

if TYPE_CHECKING:
    from af_datasets.access import generate, load, load_arrays
    from af_datasets.editing import export_with_actions, merge, subset
    from af_datasets.importing import import_logs
    from af_datasets.mirrors.exporting import export
    from af_datasets.recording import record
    from af_datasets.tasks import catalog
    from af_datasets.types import ActionFreeData, Grounding, Labels
    from af_datasets.verification import verify

__all__ = [
    "ActionFreeData",
    "DatasetError",
    "Grounding",
    "Labels",
    "catalog",
    "export",
    "export_with_actions",
    "generate",
    "import_logs",
    "load",
    "load_arrays",
    "merge",
    "record",
    "subset",
    "verify",
]

# Imported on first use, so that an agent which takes the data types loads no simulator with them.
_HOMES = {
    "ActionFreeData": "types",
    "Grounding": "types",
    "Labels": "types",
    "catalog": "tasks",
    "export": "mirrors.exporting",
    "export_with_actions": "editing",
    "import_logs": "importing",
    "merge": "editing",
    "subset": "editing",
    "generate": "access",
    "load": "access",
    "load_arrays": "access",
    "record": "recording",
    "verify": "verification",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
