"""Pixel observations that stay compressed on disk until they are indexed."""

import math
import os
import threading
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray


class FrameFile:
    """A file that holds frames, each deflated on its own."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))

    def read(self, start: int, end: int) -> bytes:
        if hasattr(os, "pread"):  # forked workers share a file's position, and this does not use it
            return os.pread(self._descriptor, end - start, start)
        with self._lock:
            os.lseek(self._descriptor, start, os.SEEK_SET)
            return os.read(self._descriptor, end - start)

    def __del__(self) -> None:
        if hasattr(self, "_descriptor"):
            os.close(self._descriptor)

    def __reduce__(self) -> tuple[Any, ...]:
        return FrameFile, (self._path,)


def deflated(frames: Iterable[NDArray[Any]]) -> Iterator[bytes]:
    if isinstance(frames, Frames):
        return frames.stored()
    return (zlib.compress(frame.tobytes(), 4) for frame in frames)


class Frames(np.lib.mixins.NDArrayOperatorsMixin):
    """Reads like a read-only array of (row, height, width, channel).

    Indexing unpacks only the rows asked for. Any other use, such as `np.asarray`, unpacks them all.
    With a stack, a row holds the latest frames of its episode along the channels, oldest first.
    """

    dtype = np.dtype(np.uint8)
    ndim = 4

    def __init__(
        self,
        file: FrameFile,
        spans: NDArray[Any],
        frame_shape: tuple[int, ...],
        stack: int = 1,
        first_rows: NDArray[Any] | None = None,
    ) -> None:
        self._file = file
        self._spans = spans  # where each frame's bytes start and end
        self._frame_shape = frame_shape
        self.stack = stack
        self._rows = np.arange(len(spans))
        self._first_rows = (
            np.zeros_like(self._rows) if first_rows is None else first_rows
        )  # of each row's episode
        self.shape = (len(spans), *frame_shape[:2], frame_shape[2] * stack)

    @classmethod
    def joined(cls, episodes: "list[Frames]", stack: int) -> "Frames":
        """Episodes of one file, end to end."""
        lengths = [len(episode) for episode in episodes]
        first_rows = np.repeat(np.cumsum([0, *lengths[:-1]]), lengths)
        spans = np.concatenate([episode._spans for episode in episodes])
        return cls(episodes[0]._file, spans, episodes[0]._frame_shape, stack, first_rows)

    def unstacked(self) -> "Frames":
        return Frames(self._file, self._spans, self._frame_shape)

    def subset(self, rows: NDArray[Any] | slice) -> "Frames":
        """Those frames, still on disk and without a stack."""
        return Frames(self._file, self._spans[rows], self._frame_shape)

    def stored(self) -> Iterator[bytes]:
        """Each frame, still deflated."""
        return (self._file.read(*span) for span in self._spans)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> NDArray[Any]:
        first, *rest = key if isinstance(key, tuple) else (key,)
        if first is Ellipsis or first is None or not all(isinstance(k, slice | type(...)) for k in rest):
            return self[:][key]
        rows = np.asarray(self._rows[first])
        stacks = np.empty((rows.size, *self.shape[1:]), dtype=np.uint8)
        for stack, row in zip(stacks, rows.ravel(), strict=True):
            history = np.maximum(np.arange(row - self.stack, row) + 1, self._first_rows[row])
            np.concatenate([self._frame(earlier) for earlier in history], axis=2, out=stack)
        return stacks.reshape(*rows.shape, *self.shape[1:])[(*[slice(None)] * rows.ndim, *rest)]

    def _frame(self, row: int) -> NDArray[Any]:
        # ISA-L unpacks faster than zlib. Packing stays with zlib, whose files are smaller.
        unpacked = isal_zlib.decompressobj().decompress(
            self._file.read(*self._spans[row]), math.prod(self._frame_shape)
        )
        return np.frombuffer(unpacked, np.uint8).reshape(self._frame_shape)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype=dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(target, Frames) for target in options.get("out", ())):
            raise ValueError("Frames are read-only")
        return getattr(ufunc, method)(*(x[:] if isinstance(x, Frames) else x for x in inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self[:], name)


def picked(values: Any, rows: NDArray[Any] | slice) -> Any:
    """Rows of an array, or of frames without unpacking them."""
    return values.subset(rows) if isinstance(values, Frames) else values[rows]
