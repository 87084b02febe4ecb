"""Sorts rows by episode, demonstrator and time where those settle the order, and finds where it breaks."""

import numpy as np

from af_datasets.importing import moves
from af_datasets.importing.columns import Columns
from af_datasets.importing.logs import Log
from af_datasets.types import Array

_LONG_WAIT = 20  # times the wait that nine in ten stay within
_MANY_DOUBLE_WAITS = 20
_RISING_ROWS = 2.5  # on average, between two falls of the clock. Shuffled rows have 2.


def in_order(columns: Columns, log: Log) -> Columns:
    """`last` is then set at the end of each unbroken stretch."""
    owners = np.zeros(len(columns), dtype=np.int64)
    for role in ("episode", "demonstrator"):
        if role in columns.given:
            owners = owners * (columns[role].max() + 1) + columns[role]
    if {"demonstrator", "episode"} <= columns.given and len(np.unique(owners)) > columns["episode"].max() + 1:
        log.note("An episode id that appears under several demonstrators counts as several episodes.")
    timed = "time" in columns.given
    owners = (
        _between_restarts(columns, owners, log) if timed else _without_false_returns(columns, owners, log)
    )
    order = np.lexsort([columns["time"], owners] if timed else [owners])
    if (np.diff(order) != 1).any():
        columns = columns.take(order)
    breaks = np.append(np.diff(owners[order]) != 0, True)
    if timed and not breaks.all():
        breaks |= _gaps(columns, breaks, log)
    columns["last"][breaks] = True
    return columns


def _between_restarts(columns: Columns, owners: Array, log: Log) -> Array:
    """Where time goes backwards, either the rows are out of order or the clock has started again."""
    order, flagged, has_ids = np.argsort(owners, kind="stable"), columns.flagged, "episode" in columns.given
    times, inside = columns["time"][order], np.diff(owners[order]) == 0
    marked = (flagged | np.roll(flagged, 1) | np.roll(columns["first"], -1))[order][:-1]
    falls = inside & ((np.diff(times) < 0) | ((np.diff(times) == 0) & marked))
    if not falls.any():
        return owners
    stretches = np.empty_like(owners)
    stretches[order] = np.append(0, (falls | ~inside).cumsum())
    if not has_ids and marked[falls].all():
        return stretches

    sizes, by_time = np.bincount(stretches), np.lexsort([columns["time"], owners])
    starts = times[sizes.cumsum() - sizes][stretches[order][:-1]]
    goes_far_back = marked | (times[1:] < (starts + times[:-1]) / 2)
    restarts = goes_far_back[falls].all() and (sizes.min() > 1 or sizes.mean() >= _RISING_ROWS)
    waits, rows = np.diff(columns["time"][by_time])[inside], columns["row"][order[1:]]
    if has_ids and waits.all():
        # An id and a time name one row, so only an id that was used twice can mislead.
        interleaves = np.count_nonzero(np.diff(stretches[by_time])) >= len(sizes)
        restarts &= interleaves and sizes.mean() >= _RISING_ROWS and not _ticks_exactly(waits)
    if restarts:
        message = "The clock starts again {count} time<|s>, first at {first}. Each starts a new episode."
        log.tally(message, columns.source, rows[falls & ~marked])
        return stretches
    if has_ids:
        return owners
    if not (waits.all() and (falls[inside].all() or np.ptp(waits) < 0.05 * waits.min())):
        raise columns.source.fault(
            "the time goes back here, and nothing says whether a new episode starts or the rows are out of "
            "order. Name the column that tells episodes apart with --episode, or sort the rows.",
            rows[falls][0],
        )
    log.note("Its rows were out of order, and were sorted by their time.")
    return owners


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
            f"it has the time of {columns.source.unit} {columns.source.shard_of(rows[row])[1]}, in the same "
            "episode. Remove the repeat, or name the column that tells episodes apart with --episode.",
            rows[row + 1],
        )
    # A clock that ticks exactly shows a single missing row, in whatever unit. One that jitters shows a pause.
    known = waits[~breaks]
    is_exact = _ticks_exactly(known)
    gaps = waits >= (1.95 * known.min() if is_exact else _LONG_WAIT * moves.ordinary(known, 0.9))
    doubles = gaps & (waits < 2.05 * known.min())
    if doubles.any() and _is_rounding(columns, doubles, breaks, known.min()):
        message = "Took {count} double wait<|s> for a rounded clock and no missing row, first after {first}."
        log.tally(message, columns.source, rows[doubles])
        gaps &= ~doubles
    if is_exact or (len(known) > 3 and moves.ordinary(known, 0.75) <= 2 * moves.ordinary(known, 0.25)):
        log.tally("Cut at {count} gap<|s> in the time, first after {first}.", columns.source, rows[gaps])
        return gaps
    message = "Warning: {count} long wait<|s> of an irregular clock cut nothing, first after {first}."
    log.tally(message, columns.source, rows[gaps])
    return breaks


def _ticks_exactly(waits: Array) -> bool:
    ticks = waits / waits.min()
    is_whole = waits.min() == 1 or np.abs(ticks - ticks.round())[ticks < 5].max() < 0.05
    return bool(is_whole and np.median(ticks) < 1.01)


def _is_rounding(columns: Columns, doubles: Array, breaks: Array, tick: float) -> bool:
    """At 90 Hz and two decimals, every ninth wait reads 0.02. A missing row shows as a longer step."""
    digits = -np.log10(tick)
    if digits < 0.5 or abs(digits - round(digits)) > 0.01:
        return False
    spacings = np.diff(np.flatnonzero(doubles | breaks), prepend=-1)
    if spacings.max() > 2 * len(columns) / doubles.sum():
        return False
    if doubles.sum() >= _MANY_DOUBLE_WAITS:  # so many, so evenly, are no accident
        return True
    steps = np.where(breaks, np.nan, moves.step_lengths(columns["obs"]))
    beside = np.fmax(np.roll(steps, 1), np.roll(steps, -1))
    return bool(np.mean(steps[doubles] > 1.3 * beside[doubles]) < 0.5)
