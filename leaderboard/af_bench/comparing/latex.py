"""Each board as one LaTeX table, which needs no package to compile."""

import re
import unicodedata

from af_bench.comparing.boards import Board, Cell

_LONGEST_CELL = 40  # characters on one line
_TABLE = r"""\begin{table}[htbp]
\caption{%s}
\label{tab:%s}
\centering\footnotesize\setlength{\tabcolsep}{3pt}
%% With \usepackage{graphicx}, a table that is too wide is scaled to fit. Without it, it is centred.
\providecommand{\resizebox}[3]{\makebox[#1]{#3}}
\sbox0{\begin{tabular}{%s}
%s
\end{tabular}}
\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi
\end{table}
"""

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
    return "\n".join(map(_table, boards))


def _table(board: Board) -> str:
    best = board.best_cells()
    header = " & ".join(_cell(Cell(name), False) for name in board.header) + r" \\"
    body = [
        " & ".join(_cell(cell, (row, column) in best) for column, cell in enumerate(cells)) + r" \\"
        for row, cells in enumerate(board.rows)
    ]
    has_numbers = (
        any(row[column].value is not None for row in board.rows) for column in range(len(board.header))
    )
    return _TABLE % (
        _escaped(f"{board.title}. {board.sheet().note}".strip()),
        "-".join(re.findall("[a-z0-9]+", (board.label or board.title).lower())),
        "".join("r" if numbers else "l" for numbers in has_numbers),
        "\n".join([r"\hline", header, r"\hline", *body, r"\hline"]),
    )


def _cell(cell: Cell, is_best: bool) -> str:
    text = _escaped(cell.whole_text)
    if cell.value is not None:
        text = re.sub(r"^-", "$-$", text)
    if len(cell.whole_text) > _LONGEST_CELL and max(map(len, cell.whole_text.split())) < _LONGEST_CELL / 2:
        return rf"\parbox[t]{{16em}}{{\raggedright {text}\strut}}"
    if is_best:
        return rf"\textbf{{{text}}}"
    # The line break before a row would take a leading [ or * for its own.
    return f"{{{text}}}" if text.startswith(("[", "*")) else text


def _escaped(text: str) -> str:
    return "".join(map(_letter, unicodedata.normalize("NFC", text)))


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
