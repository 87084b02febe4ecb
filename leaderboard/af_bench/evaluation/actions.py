"""Holds an agent's actions to the action space."""

from typing import Any

import gymnasium as gym
import numpy as np

from af_bench.errors import BenchError
from af_datasets.types import Action, Array


def as_array(answer: Any) -> Array:
    """A copy of what an agent gave, be that NumPy's, JAX's, or torch's on any device."""
    return np.array(answer.numpy(force=True) if hasattr(answer, "requires_grad") else answer)


def checked_action(action: Any, space: gym.Space[Any]) -> Action:
    """The action in the space's own type. Nothing is clipped or rounded into the space."""
    try:
        array = as_array(action)
    except (TypeError, ValueError, RuntimeError):
        array = np.asarray(None)
    if isinstance(space, gym.spaces.Discrete):
        if (
            array.dtype.kind in "iu"
            and array.size == 1
            and space.start <= array.item() < space.start + space.n
        ):
            return int(array.item())
        wanted = f"an integer from {space.start} to {space.start + space.n - 1}"
    else:
        kinds = "iuf" if isinstance(space, gym.spaces.Box) else "iu"
        if array.dtype.kind in kinds and space.contains(array.astype(space.dtype)):
            return array.astype(space.dtype)
        wanted = f"finite numbers of shape {space.shape} within those bounds (np.clip keeps them there)"
    raise BenchError(f"The agent's action {action!r} is outside the action space {space}. Return {wanted}.")
