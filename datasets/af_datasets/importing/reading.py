"""From one input to its episodes. Every container's tables go the same way."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from af_datasets.frames import Frames, picked
from af_datasets.importing.axes import along_time
from af_datasets.importing.boundaries import mark_ends
from af_datasets.importing.checks import check_rows
from af_datasets.importing.columns import Columns, columns_of
from af_datasets.importing.containers import tables_in
from af_datasets.importing.logs import Log, Request, Run, Source
from af_datasets.importing.roles import find_roles
from af_datasets.importing.shards import joined
from af_datasets.importing.tables import Table
from af_datasets.storage.minari_files import are_frames


def read_log(path: Path, request: Request) -> Log:
    log = Log(path)
    for whole in joined(_columns(path, log, request), log, request):
        columns = mark_ends(whole, log, request)
        check_rows(columns, log)
        _cut(columns, log, request)
    if not any(len(run.observations) > 1 for run in log.runs):
        raise Source(path).fault(
            "it holds no whole transition. Are its episodes or frames where they should be?"
        )
    return log


def _columns(path: Path, log: Log, request: Request) -> Iterator[Columns]:
    for table in _tables(path, log, request):
        roles, parts = find_roles(table, log, request)
        if ending := roles.get("terminated", roles.get("success")):
            log.flag_keys = ",".join(table.keys[at] for at in ending + roles.get("truncated", []))
        for part in along_time(table, roles, log, request):
            yield columns_of(part, roles, parts, log, request)


def _tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    try:
        yield from tables_in(path, log, request)
    except OSError as error:  # or it would pass for a fault of the disk that is written to
        raise Source(path).fault(f"it cannot be read ({error}).") from error


def _cut(columns: Columns, log: Log, request: Request) -> None:
    rows, final, terminal = columns["row"], columns["final"], columns["terminated"] & ~columns["truncated"]
    ends, no_next, dropped = np.flatnonzero(columns["last"]) + 1, columns["no_next"], columns.dropped
    starts = np.append(0, ends[:-1])
    for start, end in zip(starts, ends, strict=True):
        observations, places, last = picked(columns["obs"], slice(start, end)), rows[start:end], end - 1
        is_step = not (final[last] or dropped[last])
        if is_step:
            places, terminated = np.append(places, places[-1]), terminal[last]
            if not no_next[last]:
                observations = np.concatenate([observations, columns["next_obs"][last:end]])
        else:
            terminated = final[last] and terminal[max(start, last - 1) : end].any()
        if len(places) == 1:
            continue
        if are_frames(observations) and not isinstance(observations, Frames):
            observations = request.spool.add(observations)
        rewards, actions = (
            columns[role][start : last + is_step] if role in columns.given else None
            for role in ("reward", "action")
        )
        who = columns.demonstrators[columns["demonstrator"][start] if "demonstrator" in columns.given else 0]
        log.runs.append(Run(columns.source, observations, places, rewards, actions, bool(terminated), who))

    lasts = ends - 1
    stepless = (final | dropped)[lasts]
    if columns["done"].any() and not columns["terminated"].any():
        log.note("Its done flag does not tell a termination from a time-out, so episodes end as truncated.")
    for message, which in {
        "{count} <episode has|episodes have> no final observation, so the last step is dropped and "
        "the end counts as truncated.": dropped[lasts],
        "{count} flagged last <step has|steps have> no next observation. Such a step keeps its reward, and "
        "is never a label.": ~stepless & no_next[lasts],
        "{count} episode<|s> of one row, and so of no step, <was|were> left out.": stepless
        & (lasts == starts),
    }.items():
        log.tally(message, columns.source, rows[lasts[which]])
