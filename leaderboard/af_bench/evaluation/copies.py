"""A new copy of a fitted agent for each episode, so that nothing learned in one reaches the next."""

import copy
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import CellType, FunctionType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from af_agents.common.baseline import Baseline
from af_bench.evaluation.noise import is_generator, is_jax_key
from af_datasets.frames import Frames
from af_datasets.types import ActionFreeData, Grounding


class Uncopied:
    """Marks a class of the harness that a policy may hold, and that its copies share."""


HARNESS_CLASSES = ActionFreeData, Frames, Grounding, Uncopied


def is_built_in(agent: Any) -> bool:
    return isinstance(agent, Baseline) and agent.is_built_in()


def is_shared(thing: Any) -> bool:
    """Whether copies share it: it cannot change, or it is the harness's and no part of the agent."""
    kind, jax = type(thing), sys.modules.get("jax")
    if issubclass(kind, np.ndarray):
        return not thing.flags.writeable
    if issubclass(kind, (type, ModuleType, FunctionType, *HARNESS_CLASSES)):
        return True
    return bool(jax and isinstance(thing, jax.Array | jax.stages.Wrapped))


def parts_of(*roots: object) -> list[Any]:
    """Every object that these hold, directly or not, without looking into the shared ones."""
    found, todo = dict[int, Any](), list(roots)
    while todo:
        thing = todo.pop()
        if id(thing) in found or type(thing) in (int, float, str, bytes):
            continue
        found[id(thing)] = thing
        if isinstance(thing, gym.Space):
            _ = thing.np_random  # made on first use, and each copy would make its own
        if not (is_shared(thing) or is_generator(thing)):
            todo += gc.get_referents(thing)
    return list(found.values())


class Copies:
    """Raises whatever copying the agent raises."""

    def __init__(self, agent: Any) -> None:
        self._agent, parts, torch = agent, parts_of(agent), sys.modules.get("torch")
        shared = [part for part in parts if is_shared(part) or is_generator(part)]
        if is_built_in(agent):
            shared += [agent.state, agent.settings]
        self._shared = {id(part): part for part in shared}
        self._keys = list(filter(is_jax_key, shared))
        # torch refuses to copy a tensor that came out of a network, such as the last loss.
        self._results = [part for part in parts if torch and torch.is_tensor(part) and not part.is_leaf]

        copied = self._memo(0)
        if copy.deepcopy(agent, copied) is agent:
            raise TypeError("its __deepcopy__ gives the same object")
        # Functions are not copied, so one that closes over a part of the agent must be pointed at the copy.
        functions = [part for part in parts if isinstance(part, FunctionType)]
        self._cells = [
            (cell, held)
            for function in functions
            for cell, held in _cells_of(function)
            if copied.get(id(held), held) is not held
        ]

    @contextmanager
    def fresh(self, episode: int) -> Iterator[Any]:
        memo = self._memo(episode)
        agent = copy.deepcopy(self._agent, memo)
        try:
            for cell, held in self._cells:
                cell.cell_contents = memo.get(id(held), held)
            yield agent
        finally:
            for cell, held in self._cells:
                cell.cell_contents = held

    def _memo(self, episode: int) -> dict[int, Any]:
        """What `deepcopy` takes as already copied. A JAX key cannot run on, so each episode gets its own."""
        keys = {id(key): sys.modules["jax"].random.fold_in(key, episode) for key in self._keys}
        return self._shared | keys | {id(tensor): tensor.detach().clone() for tensor in self._results}


def _cells_of(function: FunctionType) -> list[tuple[CellType, Any]]:
    found = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # the variable is not assigned
            found.append((cell, cell.cell_contents))
    return found
