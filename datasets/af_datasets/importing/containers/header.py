"""Finds a text table's header and its first row of data. Whatever else stands above them is a title."""

import re
from collections import Counter

from af_datasets.importing.containers.cells import holds_numbers
from af_datasets.importing.logs import Log, Source
from af_datasets.importing.names import POSITIONS, covered, named

Line = tuple[int, list[str]]


def find_header(
    source: Source, top: list[Line], asked: list[str], log: Log
) -> tuple[list[str], list[str] | None, int]:
    """The columns' names, the header as it was written, and the line on which the data starts."""
    if not top:
        raise source.fault("it is empty.")
    width = Counter(len(cells) for _, cells in reversed(top)).most_common(1)[0][0]
    # NumPy's savetxt puts a # and a space before the header.
    rows = [cells[1:] if cells[0] == "#" and len(cells) == width + 1 else cells for _, cells in top]
    first = next((at for at, (_, cells) in enumerate(top) if _is_data(cells, width)), len(rows))
    if first == 0 and width <= 2 and _counts_columns(rows[0], fewest=1):
        if all(re.search(r"[.,e]", "".join(cells)) for cells in rows[1:]):
            first = 1  # numbers in such a file are written as 0.0 and 1.0
        else:
            log.note(f"Warning: line {top[0][0]} was read as data. If it is the header of pandas, remove it.")

    sought = [name for name in asked if not POSITIONS.fullmatch(name)] or ["obs*"]
    ranked = []
    for at, cells in enumerate(rows[: first + 1]):
        matches = sum(bool(named(name, cells) or covered(name, cells)) for name in sought)
        if len(cells) >= width and (at < first or matches):
            ranked.append((matches, _counts_columns(cells) or not any(map(holds_numbers, cells)), at))
    header = max(ranked)[2] if ranked else None
    if header is not None:  # below it, a row that is mostly blank is no title
        below = (
            at for at in range(header + 1, first) if len(top[at][1]) == width and _is_data(top[at][1], 0)
        )
        first = next(below, max(first, header + 1))
    if first >= len(rows):
        raise source.fault("no row of numbers stands near its top. If it is a table, pass its --separator.")
    # A row of data that looked like a title or a header must not vanish in silence.
    if skipped := [
        str(top[at][0]) for at in range(first) if at != header or any(map(holds_numbers, rows[at]))
    ]:
        log.note(f"Lines {', '.join(skipped)} were taken for titles or headers, and not for data.")
    if header is None:
        return [str(position) for position in range(width)], None, top[first][0]
    return [cell.strip() for cell in rows[header]], top[header][1], top[first][0]


def _is_data(cells: list[str], width: int) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    numbers = sum(map(holds_numbers, filled))
    is_title = numbers < len(filled) and (len(filled) <= width / 2 or filled[0].startswith("#"))
    return numbers > 0 and not _counts_columns(cells) and not is_title


def _counts_columns(cells: list[str], fewest: int = 3) -> bool:
    """pandas heads unnamed columns 0, 1, 2 and so on, and its index with nothing."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    is_enough = len(filled) >= fewest or not cells[0].strip()
    return is_enough and filled == [str(position) for position in range(len(filled))]
