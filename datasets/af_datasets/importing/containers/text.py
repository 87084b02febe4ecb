"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from clevercsv import Detector

from af_datasets.importing.containers.cells import Numbers, holds_numbers, parse_number
from af_datasets.importing.containers.files import open_text
from af_datasets.importing.containers.header import Line, find_header
from af_datasets.importing.logs import Log, Request, Source
from af_datasets.importing.names import VECTOR_ROLES
from af_datasets.importing.tables import Roles, Table, stacked
from af_datasets.types import Array

_SEPARATORS = list("\t;|, ")
_TOP_ROWS, _SAMPLED_CHARACTERS = 300, 10_000
_ROWS_AT_ONCE = 150  # few, so that a block stays in the processor's cache
_NUMBER_ROLES = (*VECTOR_ROLES, "reward", "time")
_BLANK = " \t\x1a\xa0"


def text_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    request.used |= {"decimal", "separator"}
    yield TextTable(Source(path, "line"), log, request)


class TextTable(Table):
    is_text = True

    def __init__(self, source: Source, log: Log, request: Request) -> None:
        super().__init__(source, {})
        self._file = open_text(source)
        self._separator = request.separator or self._detected_separator()
        self._numbers = Numbers(source, self._separator, request.decimal)
        asked = [name for names in request.keys.values() for name in names]
        top = list(islice(self._lines(), _TOP_ROWS))
        self.keys, self._header, self._start = find_header(source, top, asked, log)

    def _detected_separator(self) -> str:
        sample = self._file.read(_SAMPLED_CHARACTERS) + self._file.readline(10 * _SAMPLED_CHARACTERS)
        # The reader skips the spaces after a separator, so the detector is not shown them.
        sample = re.sub(r"(?<=[,;| ]) +|\0", "", sample).strip()
        dialect = Detector().detect(sample, delimiters=_SEPARATORS) if sample else None
        return (dialect and dialect.delimiter) or "\t"

    def listing(self) -> list[str]:
        return self.keys

    def read(self, log: Log, roles: Roles) -> tuple[Array, dict[str, list[Any]]]:
        wanted = [(role, at) for role, own in roles.items() for at in own]
        blocks = [
            (np.array(lines), self._pieces(lines, cells, wanted)) for lines, cells in self._blocks(roles, log)
        ]
        self._file.close()
        if not blocks:
            raise self.source.fault("no row of numbers stands below its header.")
        self._numbers.check_decimal_marks()
        rows = np.concatenate([numbers for numbers, _ in blocks])
        columns: dict[str, list[Any]] = {role: [] for role in roles}
        for role, at in wanted:
            pieces = [own.pop(0) for _, own in blocks]
            columns[role].append(self._joined(role, pieces, rows, self.keys[at]))
        return rows, columns

    def _lines(self) -> Iterator[Line]:
        """Each that is not blank, with its line."""
        self._file.seek(0)
        lines = map(str.rstrip, self._file) if self._separator == " " else self._file
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        start = 1
        try:
            for cells in reader:
                if reader.line_num > start and any(self._swallows_rows(cell, len(cells)) for cell in cells):
                    raise self.source.fault(
                        f"a quote opens here and runs on to line {reader.line_num}, over what look like "
                        "rows. Close it or remove it.",
                        start,
                    )
                start = reader.line_num + 1
                if cells and (cells[0].strip(_BLANK) or any(cell.strip(_BLANK) for cell in cells)):
                    yield reader.line_num, cells
        except csv.Error as error:
            cause = "a quote opens here and is never closed" if reader.line_num > start else "it is no table"
            raise self.source.fault(f"{cause} ({error}).", start) from error

    def _swallows_rows(self, cell: str, width: int) -> bool:
        """Unlike a note or a vector that was wrapped, it has a row's separators, with numbers among them."""
        later = [part for line in cell.splitlines()[1:] for part in line.split(self._separator)]
        is_wide = cell.count(self._separator) >= width - 1
        return is_wide and any(map(holds_numbers, later)) and not cell.rstrip().endswith(("]", ")", "}"))

    def _blocks(self, roles: Roles, log: Log) -> Iterator[tuple[list[int], list[str]]]:
        """Line numbers, and those lines' cells in one list."""
        width, header, start = len(self.keys), self._header, self._start
        numbers: list[int] = []
        cells: list[str] = []
        for number, row in self._lines():
            if number < start:
                continue
            if row == header or (len(row) != width and row[0].startswith("#")):
                message = "Left out {count} comment<|s> or repeated header<|s>, first at {first}."
                log.tally(message, self.source, np.array([number]))
                continue
            numbers.append(number)
            cells += row if len(row) == width else self._evened(row, number, roles)
            if len(numbers) == _ROWS_AT_ONCE:
                yield numbers, cells
                numbers, cells = [], []
        if numbers:
            yield numbers, cells

    def _pieces(self, lines: list[int], cells: list[str], wanted: list[tuple[str, int]]) -> list[Any]:
        """A block's part of each wanted column."""
        width = len(self.keys)
        plain = self._numbers.read_plain(cells).reshape(-1, width).T
        has_gaps = np.isnan(plain).sum(axis=1).tolist()
        return [
            plain[at]
            if not has_gaps[at] and role in _NUMBER_ROLES
            else self._converted(role, cells[at::width], lines, self.keys[at])
            for role, at in wanted
        ]

    def _evened(self, row: list[str], number: int, roles: Roles) -> list[str]:
        width = len(self.keys)
        used = max(at for role, own in roles.items() if role != "unused" for at in own) + 1
        # A final observation may stop short of its empty reward. That it is final is checked later.
        short_is_fine = len(row) <= roles.get("reward", [-1])[0] or (
            len(row) >= used and not any(self.keys[len(row) :])
        )
        if any(cell.strip() for cell in row[width:]) or (len(row) < width and not short_is_fine):
            raise self.source.fault(
                f"the row is ragged: it has {len(row)} cells where {width} are expected.", number
            )
        return (row + [""] * width)[:width]

    def _converted(self, role: str, cells: list[str], lines: list[int], key: str) -> Array | list[Any]:
        is_date = role == "time" and parse_number(cells[0]) is None and re.search(r"\d[-:/]\d", cells[0])
        if role in _NUMBER_ROLES and not is_date:
            return self._numbers.read(cells, lines, key)
        return _shared(cells)

    def _joined(self, role: str, pieces: list[Any], rows: Array, key: str) -> Array:
        if any(isinstance(piece, list) for piece in pieces):
            cells = [None if value != value else value for piece in pieces for value in piece]
            values = stacked(cells, self.source, rows, key)
        else:
            values = np.concatenate(pieces)
        if role == "obs" and not (finite := np.isfinite(values).reshape(len(rows), -1).all(axis=1)).all():
            raise self.source.fault(f"column {key} is empty, NaN or infinite.", rows[finite.argmin()])
        return values[:, None] if role in VECTOR_ROLES and values.ndim == 1 else values


def _shared(cells: Sequence[str]) -> Array:
    """Equal cells share their memory."""
    distinct: dict[str, str] = {}
    return np.array(list(map(distinct.setdefault, cells, cells)), dtype=object)
