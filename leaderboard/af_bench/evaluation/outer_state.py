"""What an agent's code can keep outside the agent, where no copy reaches: class attributes, globals and
variables that a function closes over. It is watched and not reset, since people keep their logs there."""

import copy
import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import gymnasium as gym

from af_bench.evaluation.copies import cells_of, is_shared, parts_of
from af_bench.evaluation.noise import is_generator, is_jax_key


class _Variable(NamedTuple):
    value: Any
    assign: Callable[[Any], None]


class OuterState:
    def __init__(self, code: object, parts: list[Any]) -> None:
        """`code` is the agent's class or function. Only its own package is looked into."""
        self._package = _package_of(code)
        self._roots = [code, *filter(callable, parts)] if self._package != "af_agents" else []
        variables = self._variables()
        self._before = {name: _digest(variable.value) for name, variable in variables.items()}
        self.generators = list(filter(is_generator, parts_of(*(v.value for v in variables.values()))))

    def changed(self) -> list[str]:
        return [
            name
            for name, variable in self._variables().items()
            if self._before.get(name) != _digest(variable.value)
        ]

    @contextmanager
    def protected(self) -> Iterator[None]:
        """Within this, the agent's code works on copies of what has changed."""
        variables = self._variables()
        with ExitStack() as stack:
            for value, assign in map(variables.__getitem__, self.changed()):
                shared = {id(part): part for part in parts_of(value) if is_shared(part) or is_generator(part)}
                with suppress(Exception):  # it cannot be copied
                    assign(copy.deepcopy(value, shared))
                    stack.callback(assign, value)
            yield

    def _variables(self) -> dict[str, _Variable]:
        found, seen, todo = dict[str, _Variable](), set[int](), list(self._roots)
        while todo:
            code = todo.pop()
            code = code.__func__ if isinstance(code, staticmethod | classmethod) else code
            if not isinstance(code, type | FunctionType):
                continue
            if id(code) not in seen and _package_of(code) == self._package:
                seen.add(id(code))
                variables = _of_class(code) if isinstance(code, type) else _of_function(code)
                found |= variables
                todo += [variable.value for variable in variables.values()]
                todo += getattr(code, "__bases__", ())
        return found


def _package_of(code: object) -> str:
    return str(getattr(code, "__module__", "")).partition(".")[0]


def _of_class(kind: type) -> dict[str, _Variable]:
    return {
        f"{kind.__name__}.{name}": _Variable(value, partial(setattr, kind, name))
        for name, value in vars(kind).items()
        if isinstance(value, FunctionType) or not name.startswith("__")
    }


def _of_function(function: FunctionType) -> dict[str, _Variable]:
    names, space = _names_in(function.__code__), function.__globals__
    found = {
        f"{function.__module__}.{name}": _Variable(space[name], partial(space.__setitem__, name))
        for name in sorted(names & set(space))
    }
    name_of = dict(zip(map(id, function.__closure__ or ()), function.__code__.co_freevars, strict=True))
    for cell, held in cells_of(function):
        found[f"{name_of[id(cell)]} of {function.__qualname__}"] = _Variable(
            held, partial(setattr, cell, "cell_contents")
        )
    defaults = _Variable(function.__defaults__, partial(setattr, function, "__defaults__"))
    return found | {f"a default argument of {function.__qualname__}": defaults}


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


class _Hasher(pickle.Pickler):
    """Pickle serves only to walk through a value. Nothing is kept, and nothing is ever loaded."""

    def persistent_id(self, thing: Any) -> object:
        if is_generator(thing) or is_jax_key(thing) or isinstance(thing, gym.Space):
            return "noise"
        return str(id(thing)) if is_shared(thing) else None


def _digest(value: Any) -> bytes | None:
    digest = hashlib.sha256()
    try:
        _Hasher(SimpleNamespace(write=digest.update), protocol=5).dump(value)
    except Exception:  # such as an open file, which holds nothing learned
        return None
    return digest.digest()
