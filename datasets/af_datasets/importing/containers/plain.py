"""Lines of bare numbers and labels, which NumPy parses several times faster than the csv module and float."""

import re

import numpy as np

from af_datasets.types import Array

_EMPTY = "+nAn"  # NumPy takes no empty cell for a number


def plain_columns(
    lines: list[str], separator: str, header: list[str] | None, types: list[str]
) -> list[Array] | None:
    """One array a column, with a row a line. None unless every line is a whole row that needs no cleaning."""
    text, repeated = "".join(lines), separator.join(header or ())
    starts = {line[0] for line in lines}
    if (
        any(part in text for part in ('"', separator + " ", _EMPTY))
        or any(start.isspace() or start in (separator, "\x1a") for start in starts)
        or (header and any(line.startswith(repeated) for line in lines))
    ):
        return None
    if separator == " ":
        lines = [line.rstrip() for line in lines]
    else:
        gap = re.compile(f"(?<=[{separator}])(?=[{separator}\r\n]|$)")
        twice, ends = separator * 2, tuple(separator + end for end in ("", "\n", "\r", "\r\n"))
        lines = [gap.sub(_EMPTY, line) if twice in line or line.endswith(ends) else line for line in lines]
    try:
        rows = np.loadtxt(lines, [("", kind) for kind in types], None, separator, ndmin=1)
    except ValueError:
        return None
    columns = [rows[name].copy() for name in rows.dtype.names or ()]
    for column in columns:
        if column.dtype == object:
            column[column == _EMPTY] = ""
    return columns
