"""Maps written as text. A square is named by (x, y), counted from the bottom left corner."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from af_envs.arrays import Array

LONGEST_SIDE = 128
_LONGEST_TEXT = 8 * LONGEST_SIDE**2  # room for any indentation

MapText = str | Sequence[str]
Square = Sequence[int]


def read_map(text: MapText, known: str) -> Array:
    """The signs, with the top row first. `#` is a wall and `.` floor; `known` has the world's other signs."""
    if isinstance(text, list | tuple) and all(isinstance(row, str) for row in text):
        text = "\n".join(text)
    if not isinstance(text, str):
        raise ValueError(
            f"map must be text or a list of rows, not a {type(text).__name__}. Read a file first."
        )
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"A map has at most {LONGEST_SIDE} squares a side")
    rows = [row for line in text.lstrip("\ufeff").splitlines() if (row := line.strip())]
    if not rows:
        raise ValueError("The map is empty")
    if max(len(rows), *map(len, rows)) > LONGEST_SIDE:
        raise ValueError(f"A map has at most {LONGEST_SIDE} squares a side")
    for number, row in enumerate(rows, 1):
        if strangers := [sign for sign in row if sign not in f"#.{known}"]:
            raise ValueError(
                f"Row {number} of the map has the sign {strangers[0]!r}. This world knows # for a wall, "
                f". for floor, and {' '.join(known)}"
            )
        if len(row) != len(rows[0]):
            raise ValueError(f"Row {number} of the map has {len(row)} squares, and the first {len(rows[0])}")
    return np.array([list(row) for row in rows])


def squares(signs: Array, wanted: str) -> Array:
    """The (x, y) of each square that has one of the wanted signs, in reading order."""
    rows, columns = np.nonzero(np.isin(signs, list(wanted)))
    return np.column_stack([columns, len(signs) - 1 - rows])


def with_ends(
    signs: Array, start: Square | None, goal: Square | None, floor: str = ".", barred: str = "#"
) -> Array:
    """The map with its `S` and `G` moved where asked. They leave `floor`, and cannot go on `barred` signs."""
    signs = signs.copy()
    asked = [(n, s, at) for n, s, at in (("start", "S", start), ("goal", "G", goal)) if at is not None]
    signs[np.isin(signs, [sign for _, sign, _ in asked])] = floor
    for name, sign, square in asked:
        place = _index(signs, name, square)
        if signs[place] in barred + "SG":
            raise ValueError(f"The {name} {square!r} is on a square that has {str(signs[place])!r}")
        signs[place] = sign
    for name, sign in ("start", "S"), ("goal", "G"):
        if sign not in signs:
            raise ValueError(f"The map has no {name}: mark one with {sign}, or pass {name}=(x, y)")
    return signs


def require_a_way(signs: Array, barred: str = "#") -> None:
    """From every start to a goal, by steps up, down, left and right."""
    parts = ndimage.label(~np.isin(signs, list(barred)))[0]
    if (cut_off := ~np.isin(parts[signs == "S"], parts[signs == "G"])).any():
        x, y = squares(signs, "S")[cut_off][0]
        raise ValueError(f"No way leads from the start ({x}, {y}) to the goal")


def checked_integer(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        raise ValueError(f"{name} must be an integer from {least} to {most}, not {value!r}")
    return int(value)


def checked_share(name: str, value: Any) -> float:
    if not isinstance(value, int | float | np.number) or not 0 <= value <= 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value!r}")
    return float(value)


def _index(signs: Array, name: str, square: Any) -> tuple[int, int]:
    height, width = signs.shape
    if np.shape(square) != (2,) or square[0] not in range(width) or square[1] not in range(height):
        raise ValueError(
            f"The {name} must be a square (x, y) from (0, 0) to ({width - 1}, {height - 1}), not {square!r}"
        )
    return height - 1 - int(square[1]), int(square[0])
