"""Sorts the rows of a CSV or TSV log into episodes."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from af_datasets.importing.columns import ColumnNames
from af_datasets.importing.flat import Steps, cut
from af_datasets.importing.logs import Log
from af_datasets.importing.table import read_columns
from af_datasets.types import Array

Columns = dict[str, Array]
_FLAGS = ("terminated", "truncated", "done")


def natural(text: str) -> list[tuple[int, str]]:
    """A sort key under which 2 comes before 10."""
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d+)", text)]


def read_table(
    path: Path, wanted: Mapping[str, ColumnNames], decimal: str | None, reward_on_arrival: bool
) -> Log:
    log = Log(path, unit="line")
    columns = read_columns(log, wanted, decimal)
    if not {"episode", "next_obs", *_FLAGS} & set(columns):
        log.notes.append(
            "No column tells episodes apart, so each demonstrator's rows are one. See --episode."
        )
    log.flags_time_outs = "never" if "truncated" in columns else "perhaps"
    for flag in _FLAGS:
        columns.setdefault(flag, np.zeros(len(columns["line"]), dtype=bool))
    if "demonstrator" in columns:
        _settle_demonstrators(log, columns)
    columns, last = _sorted(log, columns)
    if columns["done"].any() and not columns["terminated"].any():
        log.notes.append(
            "Its done column does not tell a termination from a time-out, so episodes end as truncated."
        )

    rewards, first = columns.get("reward"), np.roll(last, 1)
    if (
        not reward_on_arrival
        and rewards is not None
        and np.isnan(rewards[first]).all()
        and not np.isnan(rewards[last]).all()
    ):
        reward_on_arrival = True
        log.notes.append("First rows have no reward, so each reward is taken for the step into its row.")
    if reward_on_arrival:
        last = last | _flagged(columns)
        _move_to_the_row_before(columns, last)

    flagged, only_observation = _flagged(columns), _only_observations(columns, last)
    ends_next = np.roll(only_observation, -1) & ~last
    last = last | only_observation | (flagged & ~ends_next)
    terminal = columns["terminated"] & ~columns["truncated"]
    optional = (columns.get(role) for role in ("reward", "action", "next_obs", "demonstrator"))
    cut(log, Steps(columns["obs"], columns["line"], last, terminal, only_observation, *optional))
    return log


def _settle_demonstrators(log: Log, columns: Columns) -> None:
    """Ann, ann and ann. are one person, whose episodes must not fall apart over a spelling."""
    names, inverse = np.unique(columns["demonstrator"], return_inverse=True)
    spelling: dict[str, str] = {}
    settled = [spelling.setdefault(unicodedata.normalize("NFKC", n).casefold().rstrip("."), n) for n in names]
    columns["demonstrator"] = np.array(settled)[inverse]
    if "episode" in columns and len(set(zip(columns["episode"], columns["demonstrator"], strict=True))) > len(
        set(columns["episode"])
    ):
        log.notes.append("An episode id that appears under several demonstrators counts as several episodes.")


def _flagged(columns: Columns) -> Array:
    return columns["terminated"] | columns["truncated"] | columns["done"]


def _sorted(log: Log, columns: Columns) -> tuple[Columns, Array]:
    """The rows by episode and time, and which of them is the last of an unbroken stretch."""
    keys = [_ranks(columns[role]) for role in ("demonstrator", "episode") if role in columns]
    time = columns.get("time")
    if time is not None and "episode" not in columns and _restarts_at_flags(columns):
        time = None
    order = np.lexsort([columns["line"] if time is None else time, *keys])
    columns = {role: values[order] for role, values in columns.items()}
    last = np.append(
        np.any([np.diff(key[order]) != 0 for key in keys] or [np.zeros(len(order) - 1)], axis=0), True
    )
    if time is not None and not last.all():
        waits = np.where(last, np.nan, np.diff(columns["time"], append=0))
        if (waits == 0).any():
            row = int((waits == 0).argmax())
            raise log.fault(
                f"it has the time of line {columns['line'][row]}, in the same episode. "
                "Remove the repeat, or name the column that tells episodes apart with --episode.",
                columns["line"][row + 1],
            )
        if np.nanmin(waits) == np.nanmedian(waits) == 1 and (gaps := waits >= 2).any():
            log.notes.append(
                f"Cut at {gaps.sum():,} gaps in the time, first after line {columns['line'][gaps][0]}."
            )
            last |= gaps
    return columns, last


def _restarts_at_flags(columns: Columns) -> bool:
    """Whether the time counts each episode anew, and the rows are in order as they stand."""
    flagged, restarts = _flagged(columns), np.diff(columns["time"]) <= 0
    return bool(restarts.any() and (flagged | np.roll(flagged, 1))[:-1][restarts].all())


def _ranks(names: Array) -> Array:
    distinct, inverse = np.unique(names, return_inverse=True)
    return np.argsort(sorted(range(len(distinct)), key=lambda number: natural(distinct[number])))[inverse]


def _move_to_the_row_before(columns: Columns, last: Array) -> None:
    moved = ["reward", *_FLAGS]
    if "action" in columns:
        missing = np.asarray(np.isnan(columns["action"]).all(axis=1))
        moved += ["action"] * bool(missing[np.roll(last, 1)].all() and not missing[last].all())
    for role in set(moved) & set(columns):
        columns[role] = np.roll(columns[role], -1, axis=0)
        columns[role][last] = False if role in _FLAGS else np.nan


def _only_observations(columns: Columns, last: Array) -> Array:
    """The rows that hold an episode's final observation and no step."""
    flagged = _flagged(columns)
    after_a_flag = np.roll(flagged & ~last, 1)
    if "next_obs" in columns:
        return np.zeros(len(last), dtype=bool)
    if "reward" in columns:
        blank = np.isnan(columns["reward"])
    elif "action" in columns:
        blank = np.isnan(columns["action"]).all(axis=1) & (last | flagged)
    else:
        blank = last | flagged
    return (blank & (last | flagged | after_a_flag)) | (last & after_a_flag & ("episode" in columns))
