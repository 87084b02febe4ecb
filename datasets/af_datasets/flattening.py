"""Turns a Dict or Tuple observation into one vector. Stored datasets name this module, so it cannot move."""

import operator
from collections.abc import Iterator
from functools import reduce
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from af_datasets.errors import DatasetError
from af_datasets.types import Array

_Keys = tuple[Any, ...]


class FlattenNumbers(gym.ObservationWrapper[Array, Any, Any], gym.utils.RecordConstructorArgs):
    """Gymnasium's FlattenObservation, less the parts that are not a fixed count of numbers."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.ObservationWrapper.__init__(self, env)
        kept = {keys: leaf for keys, leaf in _leaves(env.observation_space) if _is_numeric(leaf)}
        if not kept:
            raise DatasetError(f"The observation space {env.observation_space} holds no numbers to store.")
        self._keys, self._parts = list(kept), spaces.Tuple(kept.values())
        self.observation_space = spaces.flatten_space(self._parts)

    def observation(self, observation: Any) -> Array:
        parts = tuple(reduce(operator.getitem, keys, observation) for keys in self._keys)
        return np.asarray(spaces.flatten(self._parts, parts))


def as_arrays(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """Wraps an environment whose observation is a Dict or a Tuple, and returns any other as it is."""
    if not isinstance(env.observation_space, spaces.Dict | spaces.Tuple):
        return env
    # Gymnasium's own wrapper lets plain Minari recover the environment without this package.
    return FlattenNumbers(env) if other_parts(env.observation_space) else gym.wrappers.FlattenObservation(env)


def numeric_parts(space: gym.Space[Any]) -> dict[str, gym.Space[Any]]:
    """The parts of the vector that `as_arrays` gives, in its order, by paths such as "arm/0"."""
    return {_path(keys): leaf for keys, leaf in _leaves(space) if _is_numeric(leaf)}


def other_parts(space: gym.Space[Any]) -> list[str]:
    """The paths of the parts that `as_arrays` leaves out."""
    return [_path(keys) for keys, leaf in _leaves(space) if not _is_numeric(leaf)]


def _leaves(space: gym.Space[Any], keys: _Keys = ()) -> Iterator[tuple[_Keys, gym.Space[Any]]]:
    if isinstance(space, spaces.Dict | spaces.Tuple) and len(space):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(part, (*keys, key))
    else:
        yield keys, space


def _is_numeric(leaf: gym.Space[Any]) -> bool:
    # Text flattens to character codes, between which a distance means nothing.
    if isinstance(leaf, spaces.Text | spaces.Dict | spaces.Tuple):
        return False
    try:
        return leaf.is_np_flattenable and isinstance(spaces.flatten_space(leaf), spaces.Box)
    except NotImplementedError:  # a library's own space
        return False


def _path(keys: _Keys) -> str:
    return "/".join(map(str, keys))
