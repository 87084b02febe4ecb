"""Reads the columns of a CSV or TSV log into arrays."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice

import numpy as np

from af_datasets.importing.columns import VECTOR_ROLES, ColumnNames, Layout, find_layout
from af_datasets.importing.delimited import DelimitedText, parse_number
from af_datasets.importing.logs import Log
from af_datasets.types import Array

_TOP_ROWS = 300
_CELLS_AT_ONCE = 200_000
_FLAGS = dict.fromkeys(("1", "true", "t", "yes", "y"), True) | dict.fromkeys(
    ("0", "false", "f", "no", "n", ""), False
)
_WHOLE_NUMBER = re.compile(r"([-+]?\d+)(?:[.,]0*)?|\d\.\d+e\+\d+", re.IGNORECASE)


def read_columns(log: Log, wanted: Mapping[str, ColumnNames], decimal: str | None) -> dict[str, Array]:
    """An array for each role that has a column, and the line numbers under `line`."""
    log.check_size(log.path.stat().st_size)
    text = DelimitedText(log, decimal)
    layout = find_layout(log, list(islice(text.rows(), _TOP_ROWS)), wanted)
    rows, parts = _data_rows(text, layout), []
    while chunk := list(islice(rows, _CELLS_AT_ONCE // len(layout.names) + 1)):
        lines, cells = zip(*chunk, strict=True)
        columns = list(zip(*cells, strict=False))
        part = {"line": np.array(lines)}
        for role, positions in layout.roles.items():
            values = [_convert(text, role, columns[c], lines, layout.names[c]) for c in positions]
            part[role] = np.column_stack(values) if role in VECTOR_ROLES else values[0]
        parts.append(part)
    text.check_decimal_marks()
    return {role: np.concatenate([part[role] for part in parts]) for role in parts[0]}


def _data_rows(text: DelimitedText, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    width = len(layout.names)
    used = max(column for columns in layout.roles.values() for column in columns) + 1
    for line, cells in text.rows():
        if line < layout.first_line or cells == layout.header:
            continue
        if len(cells) != width:
            if cells[0].startswith("#"):
                continue
            # A final observation may stop short of its empty reward. That it is final is checked later.
            short_is_fine = len(cells) <= layout.roles.get("reward", [-1])[0] or (
                len(cells) >= used and not any(layout.names[len(cells) :])
            )
            if any(cell.strip() for cell in cells[width:]) or (len(cells) < width and not short_is_fine):
                raise text.log.fault(
                    f"the row is ragged: it has {len(cells)} cells where {width} are expected.", line
                )
            cells = cells + [""] * (width - len(cells))
        yield line, cells


def _convert(
    text: DelimitedText, role: str, cells: Sequence[str], lines: Sequence[int], column: str
) -> Array:
    if role in ("episode", "demonstrator", "terminated", "truncated", "done"):
        is_id = role in ("episode", "demonstrator")
        meanings = {
            cell: _identifier(cell) or None if is_id else _FLAGS.get(_identifier(cell).lower())
            for cell in set(cells)
        }
        values = [meanings[cell] for cell in cells]
        if None in values:
            wrong = values.index(None)
            fault = "is empty" if is_id else f"holds {cells[wrong]!r}, not true, false, 1 or 0"
            raise text.log.fault(f"column {column} {fault}.", lines[wrong])
        return np.array(values)
    if role == "time" and parse_number(cells[0]) is None and re.search(r"\d[-:/]\d", cells[0]):
        return np.array([_moment(text.log, cell, line) for line, cell in zip(lines, cells, strict=True)])
    numbers = text.numbers(cells, lines, column)
    if role in ("obs", "time") and not np.isfinite(numbers).all():
        wrong = int(np.isfinite(numbers).argmin())
        raise text.log.fault(f"column {column} is empty, NaN or infinite ({cells[wrong]!r}).", lines[wrong])
    return numbers


def _identifier(cell: str) -> str:
    """A spreadsheet turns the id 1 into 1.0, and NumPy into 1.000e+00."""
    whole = _WHOLE_NUMBER.fullmatch(cell := cell.strip())
    if whole and whole[1]:
        return str(int(whole[1]))
    return str(int(float(cell))) if whole and float(cell).is_integer() else cell


def _moment(log: Log, cell: str, line: int) -> float:
    try:
        moment = datetime.fromisoformat(cell.strip())
    except ValueError:
        raise log.fault(
            f"the time {cell!r} is neither a number nor like 2026-01-31 12:00:00.", line
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
