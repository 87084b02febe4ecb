"""Randomness from the operating system, as an unseeded generator takes it. It has no state to put back."""

import os
import random
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any


class Entropy:
    """Keeps what one episode drew, and gives the same bytes to its replay."""

    def __init__(self) -> None:
        # By size, so that a draw which only the first play makes, as in a late import, shifts no other.
        self._drawn = defaultdict[int, list[bytes]](list)

    def recorded(self) -> AbstractContextManager[None]:
        def keep(fresh: bytes) -> bytes:
            self._drawn[len(fresh)].append(fresh)
            return fresh

        return _passed_through(keep)

    def repeated(self) -> AbstractContextManager[None]:
        left = {size: iter(draws) for size, draws in self._drawn.items()}
        return _passed_through(lambda fresh: next(left.get(len(fresh), iter(())), fresh))


@contextmanager
def _passed_through(hook: Callable[[bytes], bytes]) -> Iterator[None]:
    """Only in this thread. NumPy, `secrets` and `SystemRandom` draw through `random._urandom`."""
    real, seed, thread = os.urandom, random.Random.seed, threading.get_ident()

    def urandom(size: int) -> bytes:
        return hook(real(size)) if threading.get_ident() == thread else real(size)

    def seed_from_urandom(generator: random.Random, a: Any = None, version: int = 2) -> None:
        seed(generator, int.from_bytes(urandom(32)) if a is None else a, version)

    patches = (
        (os, "urandom", urandom),
        (random, "_urandom", urandom),
        (random.Random, "seed", seed_from_urandom),
    )
    with ExitStack() as stack:
        for owner, name, stand_in in patches:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, stand_in)
        yield
