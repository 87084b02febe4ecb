"""Training curves: rows of curves.csv, and TensorBoard's files where that is installed."""

import csv
import io
import time
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from af_bench.errors import warn
from af_bench.records.cells import no_formula, one_line
from af_datasets.types import atomic_write

FILE_NAME = "curves.csv"
EVENTS = "tensorboard/curves-seed-{}"
_HEADER = ["seed", "stage", "step", "loss"]


class Curves:
    """Of one seed. Each point is on disk at once, so that training can be watched."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._seed, self._files = folder, seed, ExitStack()
        self._has_tensorboard, self._failed = find_spec("tensorboard") is not None, False
        self._events: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):  # the disk is full, and that has been said
            self._files.close()

    def record(self, name: str, step: int, value: float) -> None:
        if self._failed:
            return
        try:
            with (self._folder / FILE_NAME).open("a", newline="", encoding="utf-8") as file:
                header = [] if file.tell() else [_HEADER]
                csv.writer(file).writerows([*header, (self._seed, no_formula(name), step, f"{value:.6g}")])
            if self._has_tensorboard:
                self._add_event(one_line(name), step, value)
        except OSError as error:
            self._failed = True
            warn(f"Cannot write the curves to {self._folder}: {error.strerror}. The run goes on.")

    def _add_event(self, name: str, step: int, value: float) -> None:
        """Without TensorBoard's EventFileWriter, whose thread would wait for ever on a full disk."""
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        if self._events is None:
            path = (
                self._folder / EVENTS.format(self._seed) / f"events.out.tfevents.{int(time.time())}.afbench"
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            self._events = RecordWriter(self._files.enter_context(path.open("wb", buffering=0)))
            self._events.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
        point = {"value": [{"tag": name, "simple_value": value}]}
        self._events.write(Event(wall_time=time.time(), step=step, summary=point).SerializeToString())


def sort_by_seed(folder: Path) -> None:
    """Seeds that ran side by side wrote their rows in turns, and perhaps each a header."""
    with suppress(OSError, ValueError):
        with (folder / FILE_NAME).open(newline="", encoding="utf-8") as file:
            rows = sorted((row for row in csv.reader(file) if row != _HEADER), key=lambda row: int(row[0]))
        csv.writer(text := io.StringIO()).writerows([_HEADER, *rows])
        with atomic_write(folder / FILE_NAME) as sorted_file:
            sorted_file.write(text.getvalue().encode())
