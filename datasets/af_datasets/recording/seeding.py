"""Seeds the generators that a user's demonstrators and environment share with the rest of the program."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.environments.specs import layers_of


@contextmanager
def seeded_globals(rng: np.random.Generator) -> Iterator[None]:
    """Seeds Python's, NumPy's and torch's global generators, and puts their states back afterwards."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        random.seed(_draw(rng))
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        np.random.seed(_draw(rng))  # noqa: NPY002
        # Unlike torch.manual_seed and fork_rng, this leaves a GPU alone until the program uses it.
        if torch := sys.modules.get("torch"):
            for generator in (torch.default_generator, *torch.cuda.default_generators):
                stack.callback(generator.set_state, generator.get_state())
                generator.manual_seed(_draw(rng))
        yield


@contextmanager
def seeded_action_spaces(env: gym.Env[Any, Any], rng: np.random.Generator) -> Iterator[None]:
    """Seeds `action_space.sample()` under each wrapper, which `reset(seed=...)` does not do."""
    with ExitStack() as stack:
        for layer in layers_of(env):
            stack.callback(setattr, layer.action_space, "_np_random", layer.action_space._np_random)
            layer.action_space.seed(_draw(rng))
        yield


def _draw(rng: np.random.Generator) -> int:
    return int(rng.integers(2**32))
