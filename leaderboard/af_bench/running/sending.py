"""Sends a user's code to a new process. Code that it could not import, as in a notebook, goes along whole."""

import functools
import importlib
import inspect
import io
import pickle
import sys
import threading
from contextlib import ExitStack, suppress
from types import ModuleType
from typing import Any

import cloudpickle
from gymnasium.envs.registration import EnvSpec, load_env_creator

from af_agents.common.checkpoint import is_storable, storable
from af_bench.evaluation.guards import agent_code
from af_bench.evaluation.own_modules import loaded_modules, package_of
from af_bench.running.source import find_module

SENDING_ERRORS = TypeError, ValueError, AttributeError, RuntimeError, OSError, pickle.PicklingError
_LARGEST_BYSTANDER = 1_000_000  # bytes of a class that the agent does not name
_LOCKS = {type(make()): make for make in (threading.Lock, threading.RLock)}


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the classes and functions that it sends whole."""

    def __init__(self, modules: dict[str, ModuleType]) -> None:
        self.content, self._modules, self.definitions = io.BytesIO(), modules, list[Any]()
        super().__init__(self.content)

    def reducer_override(self, thing: Any) -> Any:
        if type(thing) in _LOCKS:  # such as that of a cached_property
            return _LOCKS[type(thing)], ()
        if isinstance(thing, io.TextIOWrapper) and _is_log(thing):
            thing.flush()
            return functools.partial(open, thing.name, "a", encoding=thing.encoding), ()
        if inspect.isclass(thing) or inspect.isfunction(thing):
            module = self._modules.get(thing.__module__)
            self.definitions += [thing] * (getattr(module, thing.__qualname__, None) is thing)
        return super().reducer_override(thing)


def _is_log(file: io.TextIOWrapper) -> bool:
    is_open_for_writing = not file.closed and getattr(file, "mode", "") in ("w", "a", "x")
    return is_open_for_writing and isinstance(file.name, str) and not file.name.startswith("<")


def packed(thing: object, module_name: str = "", with_bystanders: bool = True) -> bytes:
    """`module_name` is where the agent is defined. Its other classes go along, as a model may name them."""
    own, _ = loaded_modules(package_of(module_name))
    stranded = {module.__name__: module for module in own if is_stranded(module)}

    def pack(content: object) -> _Packer:
        (packer := _Packer(stranded)).dump(content)
        return packer

    with ExitStack() as stack:
        for name in stranded.keys() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(stranded[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, stranded[name])
        definitions = pack(thing).definitions
        for other in (
            list(vars(stranded[module_name]).values()) if with_bystanders and module_name in stranded else ()
        ):
            with suppress(*SENDING_ERRORS):
                if inspect.isclass(other) and (packer := pack(other)).content.tell() < _LARGEST_BYSTANDER:
                    definitions += packer.definitions
        return pack((thing, [(own, is_storable(own)) for own in definitions])).content.getvalue()


def unpacked(content: bytes) -> Any:
    """What was sent whole gets its name here too, so that pickle and checkpoints find it."""
    with agent_code():
        thing, definitions = pickle.loads(content)  # the run's own bytes, and never a file
    for definition, was_storable in definitions:
        module = sys.modules.setdefault(definition.__module__, ModuleType(definition.__module__))
        setattr(module, definition.__qualname__, definition)
        if was_storable:
            storable(definition)
    return thing


def is_stranded(module: ModuleType) -> bool:
    if sys.modules.get(module.__name__) is not module:  # it is listed under another name
        return False
    top = package_of(module.__name__)
    spec = None if top == "__main__" else find_module(top)
    return spec is None or spec.origin != getattr(sys.modules.get(top), "__file__", None)


def packed_environment(spec: EnvSpec | None) -> bytes:
    """The classes that a spec names, since a user's dataset may have an environment from the same script."""
    paths = [spec.entry_point, *(wrapper.entry_point for wrapper in spec.additional_wrappers)] if spec else []
    try:
        return packed({path: load_env_creator(path) for path in paths if isinstance(path, str)})
    except SENDING_ERRORS:  # the worker then has to import them
        return packed({})


def install_environment(content: bytes) -> None:
    for path, code in unpacked(content).items():
        name, _, attribute = path.partition(":")
        vars(importlib.import_module(name)).setdefault(attribute, code)
