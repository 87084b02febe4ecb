"""Runs seeds one after another in this process, or side by side in others that end when it does."""

import functools
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from traceback import clear_frames
from typing import Any, Self, TypeVar

import loky

from af_bench.errors import BenchError
from af_bench.evaluation.testbed import Testbed, open_copy
from af_datasets.generating.lifeline import end_with, lifeline
from af_datasets.loading.obtaining import Stored
from af_datasets.storage.store import LocalStore

T = TypeVar("T")


def thread_limits(threads: int) -> dict[str, str]:
    """Environment variables for a process that shares the machine."""
    libraries = "OMP", "OPENBLAS", "MKL", "NUMEXPR"
    return {f"{library}_NUM_THREADS": str(threads) for library in libraries}


class Workers:
    """With a count of 1 there is no other process."""

    def __init__(self, count: int) -> None:
        self._count, self._threads = count, ThreadPoolExecutor(count)
        self._pools: list[Any] = []
        self._idle: SimpleQueue[Any] = SimpleQueue()
        self._held = ExitStack()
        if count > 1:
            self._lifeline = self._held.enter_context(lifeline())
            for _ in range(count):
                self._add_worker()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for pool in self._pools:
            pool.shutdown(kill_workers=True)
        self._held.close()

    def warm_up(self, call: Callable[[], T]) -> T:
        """What the call gives. Every worker makes it, so all import what it needs at the same time."""
        if self._count == 1:
            return call()
        return _heard([self._threads.submit(self._elsewhere, call) for _ in range(self._count)][0])  # noqa: RUF015

    def each(
        self, calls: Mapping[int, Callable[[Testbed], T]], testbed: Testbed
    ) -> Iterator[tuple[int, T | Exception]]:
        """Each call's key with what it gave or raised, as they finish."""
        if self._count == 1:
            pending: Iterator[tuple[int, Callable[[], T]]] = (
                (key, functools.partial(call, testbed)) for key, call in calls.items()
            )
        else:
            on_copy = functools.partial(_on, testbed.dataset_id, testbed.stored.store.root)
            keys = {
                self._threads.submit(self._elsewhere, functools.partial(on_copy, call)): key
                for key, call in calls.items()
            }
            pending = ((keys[done], functools.partial(_heard, done)) for done in as_completed(keys))
        for key, finish in pending:
            outcome: T | Exception
            try:
                outcome = finish()
            except Exception as error:
                clear_frames(error.__traceback__)  # or the failed agent would hold its memory
                outcome = error
            yield key, outcome

    def _add_worker(self) -> None:
        """A pool of its own, since a pool that loses a process fails all of its work."""
        # Progress bars from several processes would draw over each other.
        variables = thread_limits(max(loky.cpu_count() // self._count, 1)) | {"TERM": "dumb"}
        # Unlike multiprocessing, loky does not run the user's script again, and can send its classes.
        self._pools.append(
            loky.ProcessPoolExecutor(1, initializer=end_with, initargs=(self._lifeline,), env=variables)
        )
        self._idle.put(self._pools[-1])

    def _elsewhere(self, call: Callable[[], T]) -> tuple[T, list[tuple[str, type[Warning]]]]:
        pool, alive = self._idle.get(), True
        try:
            return pool.submit(_with_warnings, call).result()
        except loky.BrokenProcessPool as error:
            alive = False
            raise BenchError(f"The agent's process ended without a result. {error}") from error
        finally:
            if alive:
                self._idle.put(pool)
            else:
                self._add_worker()


def _with_warnings(call: Callable[[], T]) -> tuple[T, list[tuple[str, type[Warning]]]]:
    try:
        with warnings.catch_warnings(record=True) as caught:
            return call(), [(str(warning.message), warning.category) for warning in caught]
    finally:
        sys.stdout.flush()


def _heard(future: Future[tuple[T, list[tuple[str, type[Warning]]]]]) -> T:
    outcome, caught = future.result()
    for message, category in caught:
        warnings.warn(message, category, stacklevel=1)
    return outcome


@functools.cache
def _opened(dataset_id: str, root: Path) -> Testbed:
    """The very copy that the run opened, whatever a mirror would give by now."""
    return open_copy(Stored.at(LocalStore(dataset_id, root)))


def _on(dataset_id: str, root: Path, call: Callable[[Testbed], T]) -> T:
    return call(_opened(dataset_id, root))
