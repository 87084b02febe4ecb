"""Boards as CSV, Markdown and LaTeX. In each, whatever a submitter wrote stays text."""

import csv
import io
import re

from af_bench.comparing.boards import MISSING, Board, Cell
from af_bench.comparing.latex import as_latex
from af_bench.records.cells import no_formula
from af_bench.reports.tables import NOT_APPLICABLE, Sheet


def as_csv(boards: list[Board]) -> str:
    """Figures are unrounded, and one that does not apply is empty. Intervals and a warning come last."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    warns = any(board.warning for board in boards)
    for board in boards:
        spans = [column for column, name in enumerate(board.header) if name in board.with_intervals]
        if board is boards[0]:
            ends = [f"{board.header[column]} {end}" for column in spans for end in ("low", "high")]
            writer.writerow(map(no_formula, ["table", *board.header, *ends, *["warning"] * warns]))
        for row in board.rows:
            bounds = [end for column in spans for end in row[column].interval or ("", "")]
            writer.writerow(
                [no_formula(board.title), *map(_csv_field, row), *bounds, *[board.warning] * warns]
            )
    return text.getvalue()


def _csv_field(cell: Cell) -> str | float:
    if cell.value is not None:
        return cell.value
    return "" if cell.text in (NOT_APPLICABLE, MISSING) else no_formula(cell.whole_text)


def as_markdown(boards: list[Board]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$:@]|(?<=www)\.)", r"\\\1", text)

    parts = []
    for sheet in (board.sheet() for board in boards):
        header, *rows = (list(map(escaped, row)) for row in (sheet.header, *sheet.rows))
        parts += [f"**{escaped(sheet.title)}**", Sheet("", header, rows).markdown(), escaped(sheet.note)]
    return "\n".join(f"{part}\n" for part in parts if part)


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
