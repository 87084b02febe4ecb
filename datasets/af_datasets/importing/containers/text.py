"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from clevercsv import Detector

from af_datasets.importing.containers.cells import Numbers, parse_number
from af_datasets.importing.containers.files import open_text
from af_datasets.importing.containers.header import Line, find_header
from af_datasets.importing.containers.plain import plain_columns
from af_datasets.importing.logs import Log, Request, Source
from af_datasets.importing.names import VECTOR_ROLES
from af_datasets.importing.tables import Roles, Table, stacked
from af_datasets.types import Array

_SEPARATORS = list("\t;|, ")
_TOP_ROWS, _SAMPLED_CHARACTERS = 300, 10_000
_LINES_AT_ONCE = 500
_BLANK = " \t\x1a\xa0"


def text_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    request.used.add("decimal")
    yield TextTable(Source(path, "line"), log, request)


class TextTable(Table):
    is_text = True

    def __init__(self, source: Source, log: Log, request: Request) -> None:
        super().__init__(source, {})
        self._file = open_text(source)
        sample = self._file.read(_SAMPLED_CHARACTERS) + self._file.readline(10 * _SAMPLED_CHARACTERS)
        # The reader skips the spaces after a separator, so the detector is not shown them.
        sample = re.sub(r"(?<=[,;| ]) +|\0", "", sample).strip()
        dialect = Detector().detect(sample, delimiters=_SEPARATORS) if sample else None
        self._separator = (dialect and dialect.delimiter) or "\t"
        self._numbers = Numbers(source, self._separator, request.decimal)
        asked = [name for names in request.keys.values() for name in names]
        top = list(islice(chain.from_iterable(map(self._split, self._blocks())), _TOP_ROWS))
        self.keys, self._header, self._start = find_header(source, top, asked, log)

    def listing(self) -> list[str]:
        return self.keys

    def read(self, log: Log, roles: Roles) -> tuple[Array, dict[str, list[Any]]]:
        wanted = [(role, at) for role, own in roles.items() for at in own]
        blocks = list(self._parsed_blocks(roles, wanted))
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

    def _blocks(self) -> Iterator[list[str]]:
        self._file.seek(0)
        self._lines_read = 0
        while block := list(islice(self._file, _LINES_AT_ONCE)):
            yield block

    def _split(self, block: list[str]) -> Iterator[Line]:
        """Each that is not blank, with its line. A quoted cell may run on past the block."""
        lines: Iterator[str] = chain(block, self._file)
        lines = map(str.rstrip, lines) if self._separator == " " else lines
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        try:
            while reader.line_num < len(block):
                cells = next(reader)
                if cells and (cells[0].strip(_BLANK) or any(cell.strip(_BLANK) for cell in cells)):
                    yield self._lines_read + reader.line_num, cells
        except csv.Error as error:
            line = self._lines_read + reader.line_num
            raise self.source.fault(f"it is not a table of text ({error}).", line) from error
        self._lines_read += reader.line_num

    def _parsed_blocks(
        self, roles: Roles, wanted: list[tuple[str, int]]
    ) -> Iterator[tuple[Array, list[Any]]]:
        """Line numbers, and a piece of each wanted column. A block read cell by cell types those after it."""
        width, types = len(self.keys), None
        for block in self._blocks():
            plain = None
            if types and self._numbers.is_settled_for(block):
                plain = plain_columns(block, self._separator, self._header, types)
            if plain:
                lines = self._lines_read + 1 + np.arange(len(block))
                self._lines_read += len(block)
                yield (
                    lines,
                    [_shared(plain[at]) if plain[at].dtype == object else plain[at] for _, at in wanted],
                )
                continue
            numbers, cells = self._cells(block, roles)
            if numbers:
                pieces = [
                    self._converted(role, cells[at::width], numbers, self.keys[at]) for role, at in wanted
                ]
                types = _types(width, [at for _, at in wanted], pieces)
                yield np.array(numbers), pieces

    def _cells(self, block: list[str], roles: Roles) -> tuple[list[int], list[str]]:
        """Line numbers, and those lines' cells in one list."""
        width, header, start = len(self.keys), self._header, self._start
        numbers: list[int] = []
        cells: list[str] = []
        for number, row in self._split(block):
            if number < start or row == header or (len(row) != width and row[0].startswith("#")):
                continue
            numbers.append(number)
            cells += row if len(row) == width else self._evened(row, number, roles)
        return numbers, cells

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
        if role in (*VECTOR_ROLES, "reward", "time") and not is_date:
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


def _shared(cells: Sequence[str] | Array) -> Array:
    """Equal cells share their memory."""
    distinct: dict[str, str] = {}
    return np.array(list(map(distinct.setdefault, cells, cells)), dtype=object)


def _types(width: int, positions: list[int], pieces: list[Any]) -> list[str] | None:
    """NumPy's code for each column. None where cells hold vectors, or one column is read in two ways."""
    types: dict[int, str] = {}
    for at, piece in zip(positions, pieces, strict=True):
        if isinstance(piece, list) or types.setdefault(at, piece.dtype.char) != piece.dtype.char:
            return None
    return [types.get(at, "U1") for at in range(width)]
