"""From one input to its episodes. Every container's tables go the same way."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from af_datasets.frames import Frames
from af_datasets.importing.boundaries import mark_ends
from af_datasets.importing.checks import check_rows
from af_datasets.importing.columns import Columns, columns_of, picked
from af_datasets.importing.containers import tables_in
from af_datasets.importing.logs import Log, Request, Run, Source
from af_datasets.importing.roles import find_roles
from af_datasets.importing.tables import Table
from af_datasets.minari_files import are_frames


def read_log(path: Path, request: Request) -> Log:
    log = Log(path)
    for table in _tables(path, log, request):
        roles = find_roles(table, log, request)
        columns = mark_ends(table, columns_of(table, roles, log, request), log, request)
        if "terminated" in roles:
            log.flag_keys = ",".join(
                table.keys[at] for at in roles["terminated"] + roles.get("truncated", [])
            )
        check_rows(columns, log)
        _cut(columns, log, request)
    if not log.runs:
        raise Source(path).fault(
            "it holds no whole transition. Are its episodes or frames where they should be?"
        )
    return log


def _tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    try:
        yield from tables_in(path, log, request)
    except OSError as error:  # or it would pass for a fault of the disk that is written to
        raise Source(path).fault(f"it cannot be read ({error}).") from error


def _cut(columns: Columns, log: Log, request: Request) -> None:
    rows, final, terminal = columns["row"], columns["final"], columns["terminated"] & ~columns["truncated"]
    ends, has_next = np.flatnonzero(columns["last"]) + 1, "next_obs" in columns.given
    starts = np.append(0, ends[:-1])
    for start, end in zip(starts, ends, strict=True):
        observations, places, stop = picked(columns["obs"], slice(start, end)), rows[start:end], end - 1
        terminated = final[stop] and terminal[max(start, stop - 1) : end].any()
        if has_next and not final[stop]:
            observations = np.concatenate([observations, columns["next_obs"][stop:end]])
            places, terminated, stop = np.append(places, places[-1]), terminal[stop], end
        if stop == start:
            continue
        if are_frames(observations) and not isinstance(observations, Frames):
            observations = request.spool.add(observations)
        rewards, actions = (
            columns[role][start:stop] if role in columns.given else None for role in ("reward", "action")
        )
        who = columns.demonstrators[columns["demonstrator"][start] if "demonstrator" in columns.given else 0]
        log.runs.append(Run(columns.source, observations, places, rewards, actions, bool(terminated), who))

    lasts = ends - 1
    unfinished = lasts[~final[lasts] & (not has_next)]
    for message, which in {
        "{count} <episode has|episodes have> no final observation, so the last step is dropped and "
        "the end counts as truncated.": unfinished,
        "{count} of the dropped steps <was|were> terminal, first at {first}.": unfinished[
            terminal[unfinished]
        ],
        "{count} episode<|s> of one row, and so of no step, <was|were> left out.": lasts[
            (lasts == starts) & (final[lasts] | (not has_next))
        ],
    }.items():
        log.tally(message, columns.source, rows[which])
