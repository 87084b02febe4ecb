"""Marks the dataclasses that a checkpoint may hold."""

from typing import TypeVar

T = TypeVar("T")

# A class's name and fields are part of the checkpoint format: add to them, with defaults, but rename none.
STORABLE: dict[str, type] = {}


def storable(dataclass: type[T]) -> type[T]:
    STORABLE[dataclass.__name__] = dataclass
    return dataclass
