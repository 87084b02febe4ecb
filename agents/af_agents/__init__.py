"""The agent interface and the baselines. Only the baselines need the `agents` extra."""

import importlib
from typing import TYPE_CHECKING, Any

from af_agents.common.checkpoint import storable
from af_agents.errors import AgentError, GraphWarning, NotIdentifiableWarning, UnusedSettingWarning
from af_agents.interface import (
    Agent,
    Auditable,
    Encoding,
    FallingBack,
    Labelling,
    Reporting,
    Resettable,
    Saveable,
)
from af_agents.registry import agent_names, load_agent, make_agent
from af_agents.training.context import device, log

if TYPE_CHECKING:
    from af_agents.identify.finite import min_volume
    from af_agents.identify.scatter import sufficiently_scattered

__all__ = [
    "Agent",
    "AgentError",
    "Auditable",
    "Encoding",
    "FallingBack",
    "GraphWarning",
    "Labelling",
    "NotIdentifiableWarning",
    "Reporting",
    "Resettable",
    "Saveable",
    "UnusedSettingWarning",
    "agent_names",
    "device",
    "load_agent",
    "log",
    "make_agent",
    "min_volume",
    "storable",
    "sufficiently_scattered",
]

# Imported on first use, since most agents identify nothing.
_HOMES = {"min_volume": "identify.finite", "sufficiently_scattered": "identify.scatter"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
