"""How to build a run's agent, anew for each seed."""

import copy
import pickle
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import cloudpickle

from af_agents import Agent, make_agent
from af_agents.common.baseline import Baseline
from af_agents.registry import built_in_name, class_of
from af_bench.errors import BenchError
from af_bench.evaluation.guards import agent_code
from af_bench.evaluation.own_modules import loaded_modules, package_of
from af_bench.records.results import as_plain
from af_bench.running.conditions import stated_by
from af_bench.running.source import find_module, source_digest


@dataclass(frozen=True)
class Traits:
    """What a run must know of its agent before any seed."""

    name: str
    settings: dict[str, Any]  # as they are recorded
    source_sha256: str | None
    uses_actions: bool
    conditions: dict[str, Any]  # those that it states itself


@dataclass(frozen=True)
class Recipe:
    agent: str | type[Agent]
    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        if not (
            isinstance(self.agent, str) or (isinstance(self.agent, type) and issubclass(self.agent, Agent))
        ):
            raise BenchError(
                f"{self.agent!r} is not an agent's name or a class with fit and act. Every seed needs a new "
                "agent, so pass the class and not an instance. To test a trained one, use open_task."
            )

    @property
    def name(self) -> str:
        return self.agent if isinstance(self.agent, str) else path_of(self.agent)

    @property
    def is_built_in(self) -> bool:
        return built_in_name(self.name) is not None

    def agent_class(self) -> type[Agent]:
        with agent_code():
            return class_of(self.agent) if isinstance(self.agent, str) else self.agent

    def build(self) -> Agent:
        """Its settings are copies, so whatever it does to them stays with it."""
        settings = {key: _copied(value) for key, value in self.settings.items()}
        with agent_code():
            return (
                make_agent(self.agent, **settings) if isinstance(self.agent, str) else self.agent(**settings)
            )

    def traits(self) -> Traits:
        specimen = self.build()
        return Traits(
            self.name,
            recorded_settings(specimen, self.settings),
            source_digest(type(specimen)),
            bool(getattr(specimen, "uses_actions", False)),
            stated_by(specimen),
        )

    def packed(self) -> bytes:
        """For `unpacked`, in a new process. Code that it could not import, as in a notebook, goes along."""
        module = self.name.partition(":")[0]
        stranded = [own for own in loaded_modules(package_of(module))[0] if not _is_importable(own)]
        recipe = Recipe(self.agent_class(), self.settings) if sys.modules.get(module) in stranded else self
        with ExitStack() as stack:
            for own in stranded:
                if own.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(own)
                    stack.callback(cloudpickle.unregister_pickle_by_value, own)
            return bytes(cloudpickle.dumps(recipe))


def unpacked(packed: bytes) -> Recipe:
    with agent_code():
        return pickle.loads(packed)  # the run's own bytes, and never a file


def _is_importable(module: ModuleType) -> bool:
    if sys.modules.get(module.__name__) is not module:  # an alias, such as __mp_main__
        return True
    top = package_of(module.__name__)
    spec = None if top == "__main__" else find_module(top)
    return spec is not None and spec.origin == getattr(sys.modules.get(top), "__file__", None)


def path_of(code: Any) -> str:
    return f"{code.__module__}:{code.__qualname__}"


def recorded_settings(agent: object, given: Mapping[str, Any]) -> dict[str, Any]:
    """A baseline's defaults are recorded as well."""
    settings = agent.settings.model_dump() if isinstance(agent, Baseline) else given
    return {str(key): as_plain(value) for key, value in settings.items()}


def _copied(value: Any) -> Any:
    try:
        return copy.deepcopy(value)
    except Exception:  # such as a module or an open file
        return value
