"""Turns a Dict or Tuple observation into one vector. Stored datasets name this module, so it cannot move."""

import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, cast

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
        parts = numeric_parts(env.observation_space)
        if not parts:
            raise DatasetError(f"The observation space {env.observation_space} holds no numbers to store.")
        self.observation_space = cast(spaces.Box, spaces.flatten_space(spaces.Tuple(parts.values())))
        self._numbers = numbers_of(env.observation_space)

    def observation(self, observation: Any) -> Array:
        return self._numbers(observation)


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


def numbers_of(space: gym.Space[Any]) -> Callable[[Any], Array]:
    """The function from an element of `space` to the vector of its numeric parts."""
    kept = [(keys, leaf) for keys, leaf in _leaves(space) if _is_numeric(leaf)]

    def numbers(element: Any) -> Array:
        parts = [
            np.asarray(spaces.flatten(leaf, reduce(operator.getitem, keys, element))) for keys, leaf in kept
        ]
        return np.concatenate(parts) if parts else np.empty(0)

    return numbers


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
