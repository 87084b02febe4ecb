"""Boards as CSV, Markdown and LaTeX. In each, whatever a submitter wrote stays text."""

import csv
import io
import re

from af_bench.reports.tables import NOT_APPLICABLE, Sheet
from af_bench.site.boards import Board, Cell

_LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def as_csv(boards: list[Board]) -> str:
    """Figures are unrounded, and one that does not apply is empty."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(["table", *board.header] for board in boards[:1])
    writer.writerows([board.title, *map(_csv_field, row)] for board in boards for row in board.rows)
    return text.getvalue()


def _csv_field(cell: Cell) -> str | float:
    if cell.value is not None:
        return cell.value
    text = "" if cell.text == NOT_APPLICABLE else _text(cell)
    # A spreadsheet would run it as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_markdown(boards: list[Board]) -> str:
    def escaped(cell: Cell) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$:@]|(?<=www)\.)", r"\\\1", _text(cell))

    sheets = [
        Sheet(board.title, board.header, [list(map(escaped, row)) for row in board.rows]) for board in boards
    ]
    return "\n".join(f"**{sheet.title}**\n\n{sheet.markdown()}\n" for sheet in sheets)


def as_latex(boards: list[Board]) -> str:
    def escaped(text: str) -> str:
        # Without the braces, a leading [ or * would belong to the line break before it.
        return "{" + text.translate(str.maketrans(_LATEX)) + "}"

    lines = []
    for board in boards:
        header, *rows = (
            " & ".join(map(escaped, texts)) + r" \\"
            for texts in (board.header, *([_text(cell) for cell in row] for row in board.rows))
        )
        lines += [r"\begin{table}", rf"\caption{escaped(board.title)}"]
        lines += [rf"\begin{{tabular}}{{{'l' * len(board.header)}}}", header, r"\hline", *rows]
        lines += [r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)


def _text(cell: Cell) -> str:
    return f"{cell.text} ({cell.flag})" if cell.flag else cell.text


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
