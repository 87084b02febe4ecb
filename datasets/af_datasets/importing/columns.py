"""Finds a table's header, and the columns that play each role."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from af_datasets.importing.delimited import parse_number
from af_datasets.importing.logs import Log

ColumnNames = str | int | Sequence[str | int]

# The headers that take a role unless an option gives it to another column.
_USUAL = {
    "obs": r"obs.*",
    "next_obs": r"next_obs.*",
    "action": r"act(ions?)?(_?\[?\d+\]?)?|action_.+",
    "episode": r"(episode|ep|trajectory|traj)(_id|_index)?",
    "time": r"t|time|step|time_?step|timestamp",
    "reward": r"rew(ards?)?",
    "demonstrator": r"demonstrator(_id)?",
    "terminated": r"terminated|terminals?|terminations?",
    "truncated": r"truncated|truncations?|time_?outs?",
    "done": r"dones?",
}
VECTOR_ROLES = ("obs", "next_obs", "action")
_POSITIONS = re.compile(r"(\d+)(?:-(\d+))?")


@dataclass(frozen=True)
class Layout:
    first_line: int  # of the data
    names: list[str]
    header: list[str] | None
    roles: dict[str, list[int]]


def find_layout(log: Log, rows: list[tuple[int, list[str]]], wanted: Mapping[str, ColumnNames]) -> Layout:
    """`rows` are the file's first. Whatever stands above the header, or above the data, is a title."""
    if not rows:
        raise log.fault("it is empty.")
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    first = next((number for number, (_, cells) in enumerate(rows) if _is_data(cells, width)), None)
    if first is None:
        raise log.fault("no row of numbers stands near its top. Is it a CSV or TSV table?")
    asked = {role: _listed(names) for role, names in wanted.items()}
    named = [name for names in asked.values() for name in names if not _POSITIONS.fullmatch(name)] or ["obs*"]
    above = [cells for _, cells in reversed(rows[:first]) if len(cells) >= width]
    header = max(above, key=lambda cells: sum(bool(_matching(name, cells)) for name in named), default=None)
    # A row of data that looked like a title or a header must not vanish in silence.
    if skipped := [
        str(line) for line, cells in rows[:first] if cells is not header or _counts_columns(cells)
    ]:
        log.notes.append(f"Lines {', '.join(skipped)} were taken for titles or headers, and not for data.")
    names = [cell.strip() for cell in header] if header else [str(position) for position in range(width)]

    roles = {
        role: [column for name in own for column in _find(log, name, header, len(names))]
        for role, own in asked.items()
    }
    given = [column for columns in roles.values() for column in columns]
    if repeated := [column for column, count in Counter(given).items() if count > 1]:
        raise log.fault(f"column {names[repeated[0]]} is named twice in the options.")
    for role, pattern in _USUAL.items():
        usual = [
            c for c, name in enumerate(header or []) if c not in given and re.fullmatch(pattern, _plain(name))
        ]
        if role not in roles and usual:
            roles[role] = usual
            log.notes.append(f"Took {', '.join(names[column] for column in usual)} for {role}.")
    if not roles.get("obs"):
        raise log.fault(f"say which columns hold the observation, with --obs. It has: {', '.join(names)}.")
    for role, columns in roles.items():
        if len(columns) > 1 and role not in VECTOR_ROLES:
            raise log.fault(
                f"{' and '.join(names[c] for c in columns)} could each be the {role}: name one by position."
            )
    return Layout(
        rows[first][0], names, header, {role: columns for role, columns in roles.items() if columns}
    )


def _is_data(cells: list[str], width: int) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    numbers = sum(parse_number(cell) is not None for cell in filled)
    is_title = numbers < len(filled) and (len(filled) <= width / 2 or filled[0].startswith("#"))
    return numbers > 0 and not _counts_columns(cells) and not is_title


def _counts_columns(cells: list[str]) -> bool:
    """pandas heads unnamed columns 0, 1, 2 and so on."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    return len(filled) > 2 and filled == [str(position) for position in range(len(filled))]


def _plain(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lstrip("#").strip().casefold())


def _listed(names: ColumnNames) -> list[str]:
    parts = str(names).split(",") if isinstance(names, str | int) else map(str, names)
    return [part.strip() for part in parts if part.strip()]


def _matching(name: str, header: list[str]) -> list[int]:
    exact = [column for column, cell in enumerate(header) if cell.strip() == name]
    plain = [column for column, cell in enumerate(header) if _plain(cell) == _plain(name)]
    return (
        exact
        or plain
        or [c for c, cell in enumerate(header) if "*" in name and fnmatchcase(_plain(cell), _plain(name))]
    )


def _find(log: Log, name: str, header: list[str] | None, width: int) -> list[int]:
    if positions := _POSITIONS.fullmatch(name):
        low, high = int(positions[1]), int(positions[2] or positions[1])
        if not low <= high < width:
            raise log.fault(f"its columns are at positions 0 to {width - 1}, not {name}.")
        return list(range(low, high + 1))
    if header is None:
        raise log.fault(f"it has no header, so give column {name!r} by its position, from 0 to {width - 1}.")
    found = _matching(name, header)
    if not found:
        raise log.fault(f"it has no column {name!r}. It has: {', '.join(cell.strip() for cell in header)}.")
    if len(found) > 1 and "*" not in name:
        raise log.fault(f"columns {found} are all called {name!r}: name one by position.")
    return found
