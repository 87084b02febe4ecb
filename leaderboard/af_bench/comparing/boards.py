"""A table as cells that every format can print."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from af_bench.reports.tables import Sheet

MISSING = "–"


class Cell(NamedTuple):
    text: str
    value: float | None = None  # what it sorts by, and what CSV gets
    link: str | None = None
    flag: str = ""
    interval: Sequence[float] | None = None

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

    def sheet(self) -> Sheet:
        rows = [[cell.whole_text for cell in row] for row in self.rows]
        return Sheet(self.title, self.header, rows, self.caption)


def number(value: float, decimals: int, interval: Sequence[float] | None = None) -> Cell:
    """± reaches the far end of the interval, and is left out where it rounds to 0."""
    margin = round(max(value - interval[0], interval[1] - value), decimals) if interval else 0
    text = f"{value:z,.{decimals}f}" + f"±{margin:.{decimals}f}" * bool(margin)
    return Cell(text, value, interval=interval)
