"""Random generators. They carry nothing learned, so they run on from one episode to the next."""

import copy
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from af_agents.common.baseline import Tally


class KeyHolder(NamedTuple):
    """A variable that holds a JAX key, alone or in a tree."""

    get_state: Callable[[], Any]
    assign: Callable[[Any], None]

    def set_state(self, earlier: Any) -> None:
        """Only the keys go back. Whatever else has changed beside them may have been learned."""
        tree = sys.modules["jax"].tree
        with suppress(ValueError, LookupError):  # the variable now holds a tree of another shape, or is gone
            if (present := self.get_state()) is not earlier:
                self.assign(tree.map(lambda now, then: then if is_jax_key(then) else now, present, earlier))


def generator_classes() -> tuple[type, ...]:
    torch = sys.modules.get("torch")
    kinds = np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random, Tally
    return (*kinds, torch.Generator) if torch else kinds


def is_generator(thing: object) -> bool:
    return issubclass(type(thing), generator_classes())


def is_jax_key(thing: Any) -> bool:
    """A typed key, or the pair of words that `jax.random.PRNGKey` gives."""
    jax = sys.modules.get("jax")
    if not (jax and isinstance(thing, jax.Array)):
        return False
    if jax.dtypes.issubdtype(thing.dtype, jax.dtypes.prng_key):
        return bool(thing.shape == ())
    return bool(thing.shape == (2,) and thing.dtype == np.uint32)


def seed_globals(seed: int) -> None:
    """So that an agent which draws from them gives one result, whichever seeds ran before it."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


class Bookmark:
    """Where these generators, and the global ones, are now."""

    def __init__(self, generators: Iterable[Any] = ()) -> None:
        everything = [*generators, random, np.random]
        if torch := sys.modules.get("torch"):
            everything.append(torch.default_generator)
            everything += torch.cuda.default_generators if torch.cuda.is_initialized() else ()
        self._ways_back = list(map(_way_back, everything))

    def go_back(self) -> None:
        for way_back in self._ways_back:
            way_back()


@contextmanager
def rewound(generators: Iterable[Any] = ()) -> Iterator[None]:
    bookmark = Bookmark(generators)
    try:
        yield
    finally:
        bookmark.go_back()


def _way_back(generator: Any) -> Callable[[], object]:
    match generator:
        case np.random.Generator():
            return _way_back(generator.bit_generator)
        case np.random.BitGenerator():
            return partial(_put_back, generator, copy.deepcopy(generator.__getstate__()))
        case Tally():
            return partial(vars(generator).update, dict(vars(generator)))
        case random.SystemRandom():  # it has no state
            return lambda: None
    if hasattr(generator, "getstate"):
        return partial(generator.setstate, generator.getstate())
    return partial(generator.set_state, generator.get_state())


def _put_back(generator: Any, state: Any) -> None:
    """With its seed sequence, which counts the children that it has spawned."""
    generator.__setstate__(copy.deepcopy(state))
