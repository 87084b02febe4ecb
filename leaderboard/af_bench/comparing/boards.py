"""A table as cells that every format can print."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from typing import Any, NamedTuple

from af_bench.reports.tables import Sheet

MISSING = "–"


class Cell(NamedTuple):
    text: str
    value: float | None = None  # what it sorts by, and what CSV gets
    link: str | None = None
    flag: str = ""
    interval: Sequence[float] | None = None
    order: float | None = None  # what it sorts by, where CSV gets the text
    aside: str = ""  # for a screen too narrow to show the column that says the same

    @property
    def sorts_by(self) -> float | None:
        return self.order if self.value is None else self.value

    @property
    def whole_text(self) -> str:
        return f"{self.text} ({self.flag})" if self.flag else self.text


@dataclass(frozen=True)
class Board:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    unreplayed: int = 0  # so many rows at the end are never sorted among the others
    caption: str = ""  # for a reader who has this table alone
    with_intervals: Collection[str] = ()  # the columns whose ends CSV gets as well
    warning: str = ""  # every format shows it
    label: str = ""  # to refer to it by, if not the title
    best: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # max or min, by column
    # For each row, the group in which it can be the best, or None for a ceiling. By default all are rivals.
    rivals: Sequence[Hashable] = ()

    def sheet(self) -> Sheet:
        rows = [[cell.whole_text for cell in row] for row in self.rows]
        return Sheet(self.title, self.header, rows, f"{self.caption} {self.warning}".strip())

    def best_cells(self) -> set[tuple[int, int]]:
        """By row and column. Those that read the same share the place."""
        keys = self.rivals or [0] * len(self.rows)
        groups = [[row for row, own in enumerate(keys) if own == key] for key in set(keys) - {None}]
        # Being the best of one says nothing, unless the table has no other contest.
        groups = [own for own in groups if len(own) > 1] or [[*chain(*groups)] or list(range(len(keys)))]
        found = set[tuple[int, int]]()
        for group, (column, name) in product(groups, enumerate(self.header)):
            cells = {row: cell for row in group if (cell := self.rows[row][column]).value is not None}
            if name in self.best and cells:
                best = self.best[name](cells.values(), key=lambda cell: cell.value).text.partition("±")[0]
                found |= {(row, column) for row, cell in cells.items() if cell.text.partition("±")[0] == best}
        return found


def number(value: float, decimals: int, interval: Sequence[float] | None = None) -> Cell:
    """± reaches the far end of the interval, and is left out where it rounds to 0."""
    margin = round(max(value - interval[0], interval[1] - value), decimals) if interval else 0
    text = f"{value:z,.{decimals}f}" + f"±{margin:.{decimals}f}" * bool(margin)
    return Cell(text, value, interval=interval)
