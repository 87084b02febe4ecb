"""Sorts rows by episode, demonstrator and time, and finds where that order breaks off."""

import numpy as np

from af_datasets.importing import moves
from af_datasets.importing.columns import Columns
from af_datasets.importing.logs import Log
from af_datasets.types import Array

_LONG_WAIT = 20  # times the wait that nine in ten stay within


def in_order(columns: Columns, log: Log) -> Columns:
    """`last` is then set at the end of each unbroken stretch."""
    owners = np.zeros(len(columns), dtype=np.int64)
    for role in ("episode", "demonstrator"):
        if role in columns.given:
            owners = owners * (columns[role].max() + 1) + columns[role]
    if {"demonstrator", "episode"} <= columns.given and len(np.unique(owners)) > columns["episode"].max() + 1:
        log.note("An episode id that appears under several demonstrators counts as several episodes.")
    timed = "time" in columns.given and ("episode" in columns.given or not _restarts_at_flags(columns))
    if not timed:
        owners = _without_false_returns(columns, owners, log)
    order = np.lexsort([columns["time"], owners] if timed else [owners])
    if (np.diff(order) != 1).any():
        columns = columns.take(order)
    breaks = np.append(np.diff(owners[order]) != 0, True)
    if timed and not breaks.all():
        breaks |= _gaps(columns, breaks, log)
    columns["last"][breaks] = True
    return columns


def _restarts_at_flags(columns: Columns) -> bool:
    """Whether the time counts each episode anew, and the rows are in order as they stand."""
    flagged, restarts = columns.flagged, np.diff(columns["time"]) <= 0
    marked = flagged | np.roll(flagged, 1) | np.roll(columns["first"], -1)
    return bool(restarts.any() and marked[:-1][restarts].all())


def _without_false_returns(columns: Columns, owners: Array, log: Log) -> Array:
    """Without a clock, an id that comes back may go on, or belong to another run that was appended."""
    switches = np.append(np.diff(owners) != 0, False)
    if 2 * switches.sum() >= len(columns) or "next_obs" in columns.given:
        return owners  # the episodes take turns, or their rows show where they go on
    order, flagged = np.argsort(owners, kind="stable"), columns.flagged
    closed = flagged | np.roll(flagged & ~switches, 1)
    seams = np.append((np.diff(order) != 1) & (np.diff(owners[order]) == 0), False) & ~closed[order]
    if not seams.any():
        return owners
    steps, returns = moves.step_lengths(columns.take(order)["obs"]), columns["row"][order[1:]][seams[:-1]]
    inside = np.append(np.diff(order) == 1, False) & ~switches[order] & ~flagged[order]
    if steps[seams].max() <= min(steps[inside].max(initial=0), moves.far(steps[inside])):
        message = (
            "Warning: an id comes back {count} time<|s>, first at {first}. Its rows were joined, as they fit."
        )
        log.tally(message, columns.source, np.sort(returns))
        return owners
    message = (
        "An id comes back {count} time<|s>, first at {first}. With no time column, each starts a new episode."
    )
    log.tally(message, columns.source, np.sort(returns))
    return np.roll(switches, 1).cumsum()


def _gaps(columns: Columns, breaks: Array, log: Log) -> Array:
    waits, rows = np.where(breaks, np.nan, np.diff(columns["time"], append=0)), columns["row"]
    if (waits == 0).any():
        row = int((waits == 0).argmax())
        raise columns.source.fault(
            f"it has the time of {columns.source.unit} {rows[row]}, in the same episode. "
            "Remove the repeat, or name the column that tells episodes apart with --episode.",
            rows[row + 1],
        )
    # A clock that ticks exactly shows a single missing row, in whatever unit. One that jitters shows a pause.
    known = waits[~breaks]
    ticks = known / known.min()
    is_whole = known.min() == 1 or np.abs(ticks - ticks.round())[ticks < 5].max() < 0.05
    is_exact = is_whole and np.median(ticks) < 1.01
    gaps = waits >= (1.95 * known.min() if is_exact else _LONG_WAIT * moves.ordinary(known, 0.9))
    if is_exact or (len(known) > 3 and moves.ordinary(known, 0.75) <= 2 * moves.ordinary(known, 0.25)):
        log.tally("Cut at {count} gap<|s> in the time, first after {first}.", columns.source, rows[gaps])
        return gaps
    message = "Warning: {count} long wait<|s> of an irregular clock cut nothing, first after {first}."
    log.tally(message, columns.source, rows[gaps])
    return breaks
