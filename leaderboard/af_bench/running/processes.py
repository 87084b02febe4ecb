"""Runs calls in worker processes, which end when this one does."""

import gc
import logging
import multiprocessing
import os
import pickle
import shutil
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

import cloudpickle
import loky

from af_bench.errors import BenchError
from af_datasets.generating.lifeline import end_with, lifeline

T = TypeVar("T")
_SECONDS_TO_END = 10
_Heard = tuple[T, list[tuple[str, type[Warning]]]]  # with the warnings that came on the way


def thread_limits(threads: int) -> dict[str, str]:
    """Environment variables for a process that shares the machine."""
    libraries = "OMP", "OPENBLAS", "MKL", "NUMEXPR"
    return {f"{library}_NUM_THREADS": str(threads) for library in libraries}


class Call(NamedTuple, Generic[T]):
    key: Any
    prepare: Callable[[], object]  # a new worker does this while the calls before are still running
    work: Callable[[], T]


class Workers:
    """`count` calls run side by side. If `fresh`, no worker takes a second one."""

    def __init__(self, count: int, fresh: bool) -> None:
        self._count, self._fresh, self._held = count, fresh, ExitStack()
        self._lifeline = self._held.enter_context(lifeline())
        self._leaving = self._held.enter_context(ThreadPoolExecutor())
        self._idle: list[Any] = []
        self._alive: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._alive:
            worker.shutdown(kill_workers=True)
        self._held.close()

    def warm_up(self, call: Callable[[], T], then: Callable[[], object]) -> T:
        """What `call` gives. The first workers all make both calls, and so import what they need together."""
        self._idle = [self._new_worker() for _ in range(self._count)]
        futures = [_submitted(worker, call) for worker in self._idle]
        for worker in self._idle:
            _submitted(worker, then)
        return _outcome(futures[0])

    def each(self, calls: Iterator[Call[T]]) -> Iterator[tuple[Any, T | Exception]]:
        """Each call's key with what it gave or raised, as they finish."""
        running = dict[Future[Any], tuple[Any, Any]]()
        try:
            for call in calls:
                if not self._fresh:
                    yield from self._until_at_most(self._count - 1, running)
                worker = self._idle.pop() if self._idle else self._new_worker()
                _submitted(worker, call.prepare)  # if this fails, so does the work, which says why
                _submitted(worker, gc.enable)
                yield from self._until_at_most(self._count - 1, running)
                running[_submitted(worker, call.work)] = call.key, worker
        except Exception:  # in making the next call. Those under way still finish.
            yield from self._until_at_most(0, running)
            raise
        yield from self._until_at_most(0, running)

    def _until_at_most(
        self, count: int, running: dict[Future[Any], tuple[Any, Any]]
    ) -> Iterator[tuple[Any, Any]]:
        while len(running) > count:
            future = next(iter(wait(running, return_when=FIRST_COMPLETED).done))
            key, worker = running.pop(future)
            try:
                outcome = _outcome(future)
            except Exception as error:
                outcome = error
            yield key, outcome
            if self._fresh or isinstance(future.exception(), loky.BrokenProcessPool):
                self._dismiss(worker)
            else:
                self._idle.append(worker)

    def _dismiss(self, worker: Any) -> None:
        """Unlike a kill, this lets the agent's own files be flushed. With torch loaded, it takes a second."""
        self._alive.remove(worker)
        _submitted(worker, _end_soon)
        gone = self._leaving.submit(worker.shutdown)
        if shutil.which("nvidia-smi"):  # the next seed may need its GPU memory
            gone.result()

    def _new_worker(self) -> Any:
        """A pool of its own, since a pool that loses a process fails all of its work."""
        # Progress bars from several processes would draw over each other.
        shared = thread_limits(max(loky.cpu_count() // self._count, 1)) | {"TERM": "dumb"}
        # Unlike multiprocessing, loky does not run the user's script again, and can send its classes.
        worker = loky.ProcessPoolExecutor(
            1,
            initializer=_begin,
            initargs=(self._lifeline, _log_level()),
            env=shared if self._count > 1 else None,
        )
        self._alive.append(worker)
        return worker


def _log_level() -> int | None:
    return root.level if (root := logging.getLogger()).handlers else None


def _end_soon() -> None:
    """A thread that the agent left running would keep its process alive for ever."""
    timer = threading.Timer(_SECONDS_TO_END, os._exit, [0])
    timer.daemon = True
    timer.start()


def _begin(line: Path, log_level: int | None) -> None:
    gc.disable()  # until its work begins, since collecting slows large imports such as torch's
    if log_level is not None:
        logging.basicConfig(level=log_level)
    end_with(line)
    # loky makes itself the default, which torch's DataLoader cannot use.
    multiprocessing.set_start_method(None, force=True)


def _submitted(worker: Any, call: Callable[[], T]) -> Future[_Heard[T]]:
    """A daemon, such as a worker of multiprocessing.Pool, may start no process. Ours cannot outlive it."""
    here = multiprocessing.current_process()
    was_daemon, here.daemon = here.daemon, False
    try:
        return worker.submit(_guarded, call)
    except loky.BrokenProcessPool as error:
        (failed := Future[_Heard[T]]()).set_exception(error)
        return failed
    finally:
        here.daemon = was_daemon


def _guarded(call: Callable[[], T]) -> _Heard[T]:
    try:
        with warnings.catch_warnings(record=True) as caught:
            return call(), [(str(warning.message), warning.category) for warning in caught]
    except Exception as error:
        for warning in caught:  # which may be what explains it
            warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
        try:
            pickle.loads(cloudpickle.dumps(error))
        except Exception:
            raise RuntimeError("".join(traceback.format_exception_only(error)).strip()) from error
        raise
    finally:
        sys.stdout.flush()


def _outcome(future: Future[_Heard[T]]) -> T:
    try:
        outcome, caught = future.result()
    except loky.BrokenProcessPool as error:
        raise BenchError(f"The agent's process ended without a result. {error}") from error
    for message, category in caught:
        warnings.warn(message, category, stacklevel=1)
    return outcome
