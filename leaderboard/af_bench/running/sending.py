"""Sends a user's code to a new process. Code that it could not import, as in a notebook, goes along whole."""

import importlib
import pickle
import sys
from contextlib import ExitStack
from types import ModuleType
from typing import Any

import cloudpickle
from gymnasium.envs.registration import EnvSpec, load_env_creator

from af_bench.evaluation.guards import agent_code
from af_bench.evaluation.own_modules import loaded_modules, package_of
from af_bench.running.source import find_module

SENDING_ERRORS = TypeError, ValueError, AttributeError, RuntimeError, pickle.PicklingError


def packed(thing: object, module_name: str = "") -> bytes:
    """`module_name` is where the agent is defined."""
    own, _ = loaded_modules(package_of(module_name))
    with ExitStack() as stack:
        for module in filter(is_stranded, own):
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(thing))


def unpacked(content: bytes) -> Any:
    with agent_code():
        return pickle.loads(content)  # the run's own bytes, and never a file


def is_stranded(module: ModuleType) -> bool:
    if sys.modules.get(module.__name__) is not module:  # an alias, such as __mp_main__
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
        try:
            module = importlib.import_module(name)
        except ModuleNotFoundError:
            module = sys.modules[name] = ModuleType(name)
        vars(module).setdefault(attribute, code)
