"""The numbers in cells of text, with either decimal mark."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from fastnumbers import try_array

from af_datasets.importing.logs import Source
from af_datasets.types import Array

_WORDS = dict.fromkeys(("", "na", "n/a", "#n/a", "null", "none", "nan"), np.nan) | {"true": 1.0, "false": 0.0}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
# What Python, NumPy and torch print around and between a vector's numbers.
_WRAPPING = re.compile(r"\b(?:np\.\w+|array|tensor)\(|\b(?:dtype|device)=[\w.:']+|[][(),]")


class Numbers:
    """Reads the columns of one file, which has one decimal mark."""

    def __init__(self, source: Source, separator: str, decimal: str | None) -> None:
        self._source, self._separator, self._decimal = source, separator, decimal
        # For each decimal mark, the first cell that has it, and whether any cell rules out a thousands mark.
        self._first: dict[str, tuple[int, str]] = {}
        self._surely_decimal: set[str] = set()

    def read(self, cells: Sequence[str], lines: Sequence[int], column: str) -> Array | list[Any]:
        """NaN where a cell is empty. Cells that hold vectors come as a list, with None for an empty one."""
        text = "".join(cells)
        if "{" in text:
            line = next(line for line, cell in zip(lines, cells, strict=True) if "{" in cell)
            raise self._source.fault(
                f"column {column} holds objects, such as JSON's, where numbers are needed. Give each of "
                "their keys a column, or save the log as JSON Lines.",
                line,
            )
        if "[" in text or ("(" in text and any(map(parse_vector, cells))):
            return [self._vector(cell, line, column) for line, cell in zip(lines, cells, strict=True)]
        marks = [mark for mark in ".," if mark in text]
        for mark in set(marks) - self._surely_decimal:
            for line, cell in zip(lines, cells, strict=True):
                if mark in cell:
                    self._first.setdefault(mark, (line, cell))
                    if not _MAYBE_THOUSANDS.fullmatch(cell.strip()):
                        self._surely_decimal.add(mark)
                        break
        numbers = self.read_plain(cells)
        for at in np.flatnonzero(np.isnan(numbers)).tolist():
            if cells[at]:
                numbers[at] = self._number(cells[at], lines[at], column)
        return numbers

    def read_plain(self, cells: Sequence[str]) -> Array:
        """Quickly, with NaN for every cell that needs a closer look."""
        text = "".join(cells)
        is_settled = self._decimal != "," and ("." in self._surely_decimal or "." not in text)
        if not is_settled or not text.isascii():  # beyond ASCII, fastnumbers takes ½ and ² for numbers
            return np.full(len(cells), np.nan)
        return try_array(cells, on_fail=np.nan)

    def _number(self, cell: str, line: int, column: str) -> float:
        value = parse_number(cell, self._decimal)
        if value is None:
            hint = " Say which mark is the decimal one with --decimal." * ("," in cell and not self._decimal)
            raise self._source.fault(f"{cell!r} in column {column} is not a number.{hint}", line)
        return value

    def _vector(self, cell: str, line: int, column: str) -> list[float] | None:
        if (vector := parse_vector(cell)) is None:
            if (number := parse_number(cell)) is not None and np.isnan(number):
                return None
            hint = " NumPy prints only the ends of a long array: write it with tolist()." * ("..." in cell)
            raise self._source.fault(
                f"{cell[:80]!r} in column {column} is not a list of numbers.{hint}", line
            )
        return vector

    def check_decimal_marks(self) -> None:
        """After all numbers are read: 1,234 is never taken for a fraction, or for thousands, on a guess."""
        unusual = "." if self._separator == ";" else ","
        doubtful = len(self._first) == 2 or (unusual in self._first and unusual not in self._surely_decimal)
        if doubtful and not self._decimal:
            line, cell = self._first[unusual]
            raise self._source.fault(
                f"the {unusual!r} in {cell!r} could mark decimals or thousands. "
                "Say which mark is the decimal one with --decimal.",
                line,
            )


def parse_number(cell: str, decimal: str | None = None) -> float | None:
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if decimal:
        thousands = "." if decimal == "," else ","
        whole, mark, fraction = text.partition(decimal)
        if thousands in text and not _MAYBE_THOUSANDS.fullmatch(whole):
            return None
        text = whole.replace(thousands, "") + mark + fraction
    try:
        return None if "_" in text else float(text.replace(",", "."))
    except ValueError:
        return None


def parse_vector(cell: str) -> list[float] | None:
    """Not (5), which is how accounts write a negative number."""
    text = cell.strip()
    if not text.endswith(("]", ")")) or (text.startswith("(") and "," not in text):
        return None
    parsed = [parse_number(part) for part in _WRAPPING.sub(" ", text).split()]
    numbers = [number for number in parsed if number is not None]
    return numbers if numbers and len(numbers) == len(parsed) else None


def holds_numbers(cell: str) -> bool:
    return bool(cell.strip()) and (parse_number(cell) is not None or parse_vector(cell) is not None)
