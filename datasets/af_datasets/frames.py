"""Pixel observations that stay compressed on disk until they are indexed."""

import mmap
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Frames(np.lib.mixins.NDArrayOperatorsMixin):
    """Reads like a read-only array of (row, height, width, channel).

    Indexing unpacks only the rows asked for. Any other use, such as `np.asarray`, unpacks them all.
    With a stack, a row holds the latest frames of its episode along the channels, oldest first.
    """

    dtype = np.dtype(np.uint8)
    ndim = 4

    def __init__(
        self,
        path: Path,
        spans: NDArray[Any],
        first_rows: NDArray[Any],
        frame_shape: tuple[int, ...],
        stack: int,
    ) -> None:
        with path.open("rb") as file:
            self._bytes = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._arguments = (path, spans, first_rows, frame_shape, stack)
        self._spans = spans  # each frame's first and last byte
        self._first_rows = first_rows  # of each row's episode
        self._frame_shape = frame_shape
        self._stack = stack
        self._rows = np.arange(len(spans))
        self.shape = (len(spans), *frame_shape[:2], frame_shape[2] * stack)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> NDArray[Any]:
        first, *rest = key if isinstance(key, tuple) else (key,)
        if first is Ellipsis or first is None or not all(isinstance(k, slice | type(...)) for k in rest):
            return self[:][key]
        rows = np.asarray(self._rows[first])
        stacks = np.empty((rows.size, *self.shape[1:]), dtype=np.uint8)
        for stack, row in zip(stacks, rows.ravel(), strict=True):
            history = np.maximum(np.arange(row - self._stack, row) + 1, self._first_rows[row])
            np.concatenate([self._frame(earlier) for earlier in history], axis=2, out=stack)
        return stacks.reshape(*rows.shape, *self.shape[1:])[(*[slice(None)] * rows.ndim, *rest)]

    def _frame(self, row: int) -> NDArray[Any]:
        start, end = self._spans[row]
        return np.frombuffer(zlib.decompress(self._bytes[start:end]), np.uint8).reshape(self._frame_shape)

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

    def __reduce__(self) -> tuple[Any, ...]:
        return Frames, self._arguments
