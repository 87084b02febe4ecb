"""What every container gives: tables of named fields, whose first axis is time."""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from af_datasets.importing.logs import Log, Source
from af_datasets.importing.presets import Preset, recognise
from af_datasets.types import Array

Roles = dict[str, list[int]]  # each role's fields, by position
UNREADABLE = (
    OSError,
    ValueError,
    TypeError,
    RuntimeError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Field:
    """Only the fields that take a role are loaded, so a pickled one beside them does no harm."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], Any]
    streamed: bool = False

    @classmethod
    def of(cls, array: Any) -> "Field":
        return cls(array.shape, array.dtype, lambda: np.asarray(array))

    @property
    def is_numeric(self) -> bool:
        return self.dtype.kind in "biuf"

    @property
    def is_picture(self) -> bool:
        return len(self.shape) >= 4


@dataclass(frozen=True)
class Layout:
    """What a container knows of a table beyond its fields."""

    preset: Preset | None = None
    is_episode: bool = False  # whether its start and end are an episode's, unless it is joined to another
    is_shard: bool = False  # one of a folder's files
    follows: bool | None = None  # whether its rows go on from the table before, where file names tell
    may_stack_episodes: bool = False  # whether its first axis could count anything but steps


class Table:
    is_text = False

    def __init__(
        self,
        source: Source,
        fields: Mapping[str, Field],
        layout: Layout | None = None,
        *,
        rows: Array | None = None,
        demonstrator: str | None = None,
    ) -> None:
        self.source, self.keys, self.fields = source, list(fields), list(fields.values())
        self.layout, self.demonstrator, self._rows = layout or Layout(), demonstrator, rows

    def listing(self) -> list[str]:
        return [f"{key} {field.shape}" for key, field in zip(self.keys, self.fields, strict=True)]

    def read(self, log: Log, roles: Roles) -> tuple[Array, dict[str, list[Any]]]:
        """The rows' places in the source, and each role's arrays."""
        log.bytes_held += self.check_size(log.bytes_held, [at for own in roles.values() for at in own])
        arrays = {role: [self.load(at) for at in own] for role, own in roles.items()}
        count = next(iter(arrays["obs"][0].shape), 0)
        return np.arange(count) if self._rows is None else self._rows, arrays

    def check_size(self, bytes_held: int, wanted: Iterable[int]) -> int:
        """Gives how many bytes of those fields stay in memory. Frames do not."""
        held = [self.fields[at] for at in wanted if not self.fields[at].streamed]
        sizes = [(math.prod(field.shape) * field.dtype.itemsize, field.is_picture) for field in held]
        self.source.check_size(bytes_held + sum(size for size, _ in sizes))
        return sum(size for size, is_picture in sizes if not is_picture)

    def load(self, at: int) -> Any:
        try:
            return self.fields[at].load()
        except UNREADABLE as error:
            raise self.source.fault(
                f"{self.keys[at]} is ragged, pickled or cut short, and is not loaded ({error})."
            ) from error


def preset_of(fields: Mapping[str, Field], is_array_file: bool = False) -> Preset | None:
    return recognise({key: field.shape for key, field in fields.items()}, is_array_file)


def stacked(values: Sequence[Any], source: Source, rows: Any, key: str) -> Array:
    """Python's numbers, lists or strings as one array, with NaN for None."""
    first = next((value for value in values if value is not None), np.nan)
    if not isinstance(first, int | float | list | np.ndarray):
        return np.array(["" if value is None else str(value) for value in values], dtype=object)
    blank = np.full(np.shape(first), np.nan)
    try:
        array = np.array([blank if value is None else value for value in values])
    except ValueError:
        wrong = next(
            at for at, value in enumerate(values) if value is not None and np.shape(value) != blank.shape
        )
        raise source.fault(
            f"{key} is ragged: it has shape {np.shape(values[wrong])} here, and {blank.shape} above.",
            rows[wrong],
        ) from None
    return array.astype(np.float64) if array.dtype == object else array
