"""Delimited text as people save it: any encoding, separator, line end and decimal mark."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from af_datasets.importing.logs import Log
from af_datasets.types import Array

# In order of preference: a comma beside one of the others is a decimal mark.
_SEPARATORS = "\t;|, "
_SAMPLED_LINES = 300
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "nan"}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(4)
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        if b"\0" in head:
            return "utf-16-be" if head[0] == 0 else "utf-16-le"
        file.seek(0)
        try:
            for _ in codecs.iterdecode(iter(lambda: file.read(1 << 20), b""), "utf-8"):
                continue
        except UnicodeDecodeError:
            return "cp1252"
    return "utf-8-sig"


class DelimitedText:
    def __init__(self, log: Log, decimal: str | None) -> None:
        self.log, self._decimal, self._encoding = log, decimal, _encoding(log.path)
        sample = [[cells for _, cells in islice(self._split(mark), _SAMPLED_LINES)] for mark in _SEPARATORS]
        widths = [Counter(len(cells) for cells in rows if len(cells) > 1).most_common(1) for rows in sample]
        regular = [width[0][1] if width else 0 for width in widths]
        self.separator = next(
            m for m, rows in zip(_SEPARATORS, regular, strict=True) if rows >= 0.6 * max(regular)
        )
        # For each decimal mark, the first cell that has it, and whether any cell rules out a thousands mark.
        self._first: dict[str, tuple[int, str]] = {}
        self._surely_decimal: set[str] = set()

    def _split(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        with self.log.path.open(encoding=self._encoding, errors="replace", newline="") as file:
            lines = (line.rstrip() for line in file) if separator == " " else file
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            try:
                for cells in reader:
                    if any(cell.strip(" \t\x1a\xa0") for cell in cells):
                        yield reader.line_num, cells
            except csv.Error as error:
                if hasattr(self, "separator"):
                    raise self.log.fault(f"it is not a table of text ({error}).", reader.line_num) from error

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each line that is not blank, with its number."""
        return self._split(self.separator)

    def numbers(self, cells: Sequence[str], lines: Sequence[int], column: str) -> Array:
        """NaN where a cell is empty."""
        text = "".join(cells)
        marks = [mark for mark in ".," if mark in text]
        for mark in set(marks) - self._surely_decimal:
            for line, cell in zip(lines, cells, strict=True):
                if mark in cell:
                    self._first.setdefault(mark, (line, cell))
                    if not _MAYBE_THOUSANDS.fullmatch(cell.strip()):
                        self._surely_decimal.add(mark)
                        break
        if "," not in marks and "_" not in text and self._decimal != ",":
            try:
                return np.array(cells, dtype=np.float64)
            except ValueError:
                pass
        return np.array([self._number(cell, line, column) for line, cell in zip(lines, cells, strict=True)])

    def _number(self, cell: str, line: int, column: str) -> float:
        value = parse_number(cell, self._decimal)
        if value is None:
            hint = (
                " Say which mark is the decimal one with --decimal."
                if "," in cell and not self._decimal
                else ""
            )
            raise self.log.fault(f"{cell!r} in column {column} is not a number.{hint}", line)
        return value

    def check_decimal_marks(self) -> None:
        """After all numbers are read: 1,234 is never taken for a fraction, or for thousands, on a guess."""
        unusual = "." if self.separator == ";" else ","
        doubtful = len(self._first) == 2 or (unusual in self._first and unusual not in self._surely_decimal)
        if doubtful and not self._decimal:
            line, cell = self._first[unusual]
            raise self.log.fault(
                f"the {unusual!r} in {cell!r} could mark decimals or thousands. "
                "Say which mark is the decimal one with --decimal.",
                line,
            )


def parse_number(cell: str, decimal: str | None = None) -> float | None:
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    if text.lower() in _MISSING:
        return np.nan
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
