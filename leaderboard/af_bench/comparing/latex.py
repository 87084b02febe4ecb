"""Boards that plain pdflatex sets within an article's text width, with no package."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from af_bench.comparing.boards import Board

# In points. The widths are upper bounds for Computer Modern at \footnotesize.
_TEXT_WIDTH, _WIDEST_COLUMN, _GAP = 345, 90, 6
_NARROW, _WIDE, _WIDEST = 4.8, 7.2, 8.8
_PAGE_LINES = 46

_SIGNS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "±": r"$\pm$",
    "×": r"$\times$",
    "–": "--",
    "—": "---",
    "’": "'",  # noqa: RUF001
    **{
        letter: f"\\{name}{{}}"
        for letter, name in zip("ßøØłŁæÆœŒ", ("ss", "o", "O", "l", "L", "ae", "AE", "oe", "OE"), strict=True)
    },
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_WITH_MACROS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"


def as_latex(boards: list[Board]) -> str:
    return "".join(map(_floats, boards))


def _floats(board: Board) -> str:
    """Columns that do not fit go on below, beside the methods' names again, and rows on the next page."""
    sheet = board.sheet()
    # A heading may take several lines, so it is only as wide as its longest word.
    widths = [
        min(max(map(_width, [*_words(heading), *cells])), _WIDEST_COLUMN)
        for heading, *cells in zip(sheet.header, *sheet.rows, strict=True)
    ]
    repeated = list(range(sheet.header.index("method") + 1))
    room = _TEXT_WIDTH - sum(widths[column] + _GAP for column in repeated)
    blocks = []
    for group in _packed([(own, widths[own] + _GAP) for own in range(len(repeated), len(widths))], room):
        columns = repeated + group
        top = _lines(sheet.header, columns, widths) + 1
        for rows in _packed([(row, _lines(row, columns, widths)) for row in sheet.rows], _PAGE_LINES - top):
            height = top + sum(_lines(row, columns, widths) for row in rows)
            blocks.append((_tabular([sheet.header, *rows], columns, widths), height))

    text = ""
    for page in _packed(blocks, _PAGE_LINES):
        caption = f"{board.title}, continued." if text else f"{board.title}. {board.caption}".strip()
        text += f"\\begin{{table}}[htbp]\n\\caption{{{_escaped(caption)}}}\n"
        text += f"\\centering\\footnotesize\\setlength{{\\tabcolsep}}{{{_GAP / 2:g}pt}}\n"
        text += "\\par\\medskip\n".join(page) + "\\end{table}\n\n"
    return text


def _packed(sized: Sequence[tuple[Any, float]], room: float) -> list[list[Any]]:
    groups: list[list[Any]] = [[]]
    left = room
    for part, size in sized:
        if size > left and groups[-1]:
            groups.append([])
            left = room
        groups[-1].append(part)
        left -= size
    return groups


def _lines(row: list[str], columns: list[int], widths: list[float]) -> int:
    return max(math.ceil(_width(row[column]) / max(widths[column], 1)) for column in columns)


def _tabular(rows: list[list[str]], columns: list[int], widths: list[float]) -> str:
    # The braces also keep a leading [ or * from the line break before it.
    header, *body = (
        " & ".join(_cell(row[column], widths[column]) for column in columns) + r" \\" for row in rows
    )
    lines = [rf"\begin{{tabular}}{{{'l' * len(columns)}}}", r"\hline", header, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, "\\end{tabular}\n"])


def _cell(text: str, width: float) -> str:
    if _width(text) <= width:
        return f"{{{_escaped(text)}}}"
    return rf"\parbox[t]{{{width:.0f}pt}}{{\raggedright {_escaped(text, width)}\strut}}"


def _escaped(text: str, room: float = _TEXT_WIDTH / 2) -> str:
    """A word that is wider than `room` may break anywhere."""
    return "".join(
        (r"\hspace{0pt}" * (_width(word) > room)).join(map(_letter, word)) for word in _words(text)
    )


def _words(text: str) -> list[str]:
    return re.split(r"(?<=[ -])", unicodedata.normalize("NFC", text))


def _letter(letter: str) -> str:
    """One that the standard fonts lack is given by its number, and breaks nobody's table."""
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if letter in _SIGNS or letter.isascii():
        return _SIGNS.get(letter, letter)
    if letter in _WITH_MACROS:
        name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.title() if letter.isupper() else name}$"
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"[U+{ord(letter):04X}]"


def _width(text: str) -> float:
    def of(letter: str) -> float:
        if _letter(letter).startswith("[U+"):
            return 7 * _WIDE
        if letter in "MW—ÆŒ":
            return _WIDEST
        return _NARROW if re.fullmatch(r"[0-9a-ln-vx-z .,()/:-]", letter) else _WIDE

    return sum(map(of, unicodedata.normalize("NFC", text)))
