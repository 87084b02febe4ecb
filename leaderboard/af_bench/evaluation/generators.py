"""Finds the random generators that a policy can draw from, so that a replay can have the same noise."""

import dataclasses
import gc
import sys
from collections.abc import Iterator
from functools import cache, partial
from types import CellType, CodeType, FrameType
from typing import Any

import gymnasium as gym

from af_bench.evaluation.copies import HARNESS_CLASSES, is_built_in, parts_of
from af_bench.evaluation.noise import KeyHolder, generator_classes, is_generator, is_jax_key
from af_bench.evaluation.own_modules import loaded_modules, namespace_of, package_of
from af_bench.evaluation.policies import code_of

_PLAIN = {int, float, str, bytes, bool, type(None), CodeType, FrameType}


def generators_in_reach(agent: Any) -> list[Any]:
    """Those in the agent and in the user's modules. A library's are its own affair."""
    if is_built_in(agent):
        return list(filter(is_generator, parts_of(agent)))
    own, libraries = loaded_modules(package_of(str(getattr(code_of(agent), "__module__", ""))))
    seen = {id(sys.modules), *map(id, libraries), *(id(namespace_of(module)) for module in libraries)}
    seen |= {id(namespace_of(module).get(name)) for module in own for name in ("__spec__", "__loader__")}

    found, kept, level = [], [], [agent, *own]
    role_of: Any = cache(_role_of)
    while level:
        new = {id(thing): thing for thing in level if type(thing) not in _PLAIN and id(thing) not in seen}
        seen |= new.keys()
        kept.append(new)  # or a freed object's id could be taken for seen
        holders = []
        for thing in new.values():
            if (role := role_of(type(thing))) == "generator":
                found.append(thing)
            elif role == "space":
                found.append(thing.np_random)  # which is made on first use
            if role in ("space", "holder"):
                holders.append(thing)
        if "jax" in sys.modules:
            found += [key for holder in holders for key in _keys_in(holder)]
        level = gc.get_referents(*holders)
    return found


def _role_of(kind: Any) -> str:
    if issubclass(kind, generator_classes()):
        return "generator"
    if issubclass(kind, gym.Space):
        return "space"
    return "harness" if issubclass(kind, HARNESS_CLASSES) else "holder"


def _keys_in(holder: Any) -> Iterator[KeyHolder]:
    """A JAX key cannot change, so it is the variable that holds it which runs on."""
    if not any(map(_has_key, gc.get_referents(holder))):
        return
    if isinstance(holder, CellType):
        yield KeyHolder(partial(getattr, holder, "cell_contents"), partial(setattr, holder, "cell_contents"))
        return
    slots: Any = holder if isinstance(holder, dict | list) else getattr(holder, "__dict__", {})
    if isinstance(slots, dict | list):
        for place, value in slots.items() if isinstance(slots, dict) else enumerate(slots):
            if _has_key(value):
                yield KeyHolder(partial(slots.__getitem__, place), partial(slots.__setitem__, place))


def _has_key(value: Any) -> bool:
    """Itself, or in a training state that is replaced whole."""
    is_state = issubclass(type(value), tuple) or dataclasses.is_dataclass(type(value))
    try:
        return any(map(is_jax_key, sys.modules["jax"].tree.leaves(value) if is_state else [value]))
    except (TypeError, ValueError, RecursionError):  # it is no tree, as when a dict's keys cannot be sorted
        return False
