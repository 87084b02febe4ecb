"""Splits arrays that have an axis of episodes, or of parallel environments, beside the axis of time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from af_datasets.importing import moves
from af_datasets.importing.logs import Log, Request
from af_datasets.importing.names import FLAG_ROLES, fits
from af_datasets.importing.tables import Field, Roles, Table
from af_datasets.types import Array

_LENGTHS = r"((ep|episode|traj|seq)_)?len(gth)?s?"
_SAMPLED = 50  # along each axis


def along_time(table: Table, roles: Roles, log: Log, request: Request) -> Iterator[Table]:
    """Tables with the same keys, whose first axis is time."""
    axis = None if table.is_text else _episode_axis(table, roles, log, request)
    if axis is None:
        yield table
        return
    count = table.fields[roles["obs"][0]].shape[axis]
    used = {at for own in roles.values() for at in own}
    table.check_size(log.bytes_held, used)
    loaders = {at: cache(partial(table.load, at)) for at in used}
    paddings = _paddings(table, roles, loaders[roles["obs"][0]]()) if axis == 0 else np.zeros(count, int)
    for number, padding in enumerate(paddings):
        fields = [_part(field, loaders.get(at), axis, count, number) for at, field in enumerate(table.fields)]
        source = replace(table.source, group=f"{table.source.group} episode {number}".strip())
        if padding:
            length = fields[roles["obs"][0]].shape[0]
            message = "Left out {count} row<|s> of padding, first at {first}."
            log.tally(message, source, np.arange(length - padding, length))
            fields = [_shortened(field, padding) if at in used else field for at, field in enumerate(fields)]
        layout = replace(table.layout, is_episode=axis == 0, is_shard=False)
        yield Table(source, dict(zip(table.keys, fields, strict=True)), layout)


def _part(field: Field, load: Callable[[], Any] | None, axis: int, count: int, number: int) -> Field:
    """A key that lacks the axis, such as a shared clock, belongs to every episode."""
    if load is None or field.shape[axis : axis + 1] != (count,):
        return replace(field, load=load or field.load)
    return Field.of(np.array(load()[(slice(None),) * axis + (number,)]))


def _paddings(table: Table, roles: Roles, observations: Array) -> Array:
    """How many rows fill up each episode: those past its stated length, or else those of zeros or NaN."""
    count, rows = observations.shape[:2]
    for at, key in enumerate(table.keys):
        if fits(_LENGTHS, key) and table.fields[at].shape == (count,):
            of_steps = [table.fields[at].shape for role in ("reward", "action") for at in roles.get(role, ())]
            paddings = min([rows, *(shape[1] for shape in of_steps if len(shape) > 1)]) - table.load(at)
            if not np.isin(paddings, np.arange(rows)).all():
                raise table.source.fault(f"{key} does not count the steps of its episodes.")
            return paddings.astype(int)
    if observations.dtype.kind != "f":
        return np.zeros(count, int)
    backwards = observations.reshape(count, rows, -1)[:, ::-1]
    missing, zeros = np.isnan(backwards).all(axis=2).argmin(axis=1), backwards.any(axis=2).argmax(axis=1)
    # Single rows of zeros may be a state, such as a goal at the origin.
    return np.maximum(missing, zeros * (zeros.max() > 1))


def _shortened(field: Field, padding: int) -> Field:
    return Field.of(field.load()[:-padding]) if field.shape else field


def _episode_axis(table: Table, roles: Roles, log: Log, request: Request) -> int | None:
    observed = table.fields[roles["obs"][0]]
    shape = observed.shape
    if len(shape) < 2 or observed.streamed or not observed.is_numeric or not math.prod(shape):
        return None
    if request.episode_axis is not None:
        request.used.add("episode_axis")
        return None if request.episode_axis == "none" else int(request.episode_axis)
    if shape[1:] == request.observation_shape:
        return None

    def shapes(*names: str) -> list[tuple[int, ...]]:
        return [table.fields[at].shape for role in names for at in roles.get(role, ())]

    # A reward or a flag is one number a step, so it shows which axes count steps.
    single = [own for own in shapes("reward", *FLAG_ROLES) if own]
    paired = [own for own in single if math.prod(own[1:]) > 1]
    # Along time, there may be one step fewer than observations.
    episodes_first, time_first = (shape[0], shape[1] - 1), (shape[0] - 1, shape[1])
    for own in paired:
        if own[:2] in (episodes_first, time_first):
            return int(own[:2] == time_first)
    for own in shapes("action") if len(shape) > 2 and not single else ():
        if len(own) > 2 and own[:2] in (episodes_first, time_first):
            return 0 if own[:2] == episodes_first else None  # with time first, each row may be a matrix
    if not any(own[:2] == shape[:2] for own in paired):
        has_spare_axis = len(shape) in ((5,) if observed.dtype == np.uint8 else (3, 5)) and shape[1] > 1
        if single or shapes("time", "episode") or not (has_spare_axis and table.layout.may_stack_episodes):
            return None
    elif _rows_are_episodes(table, roles, log):
        log.note(f"The first axis was taken for {shape[0]:,} episodes, and the second for time.")
        return 0
    raise table.source.fault(
        f"{table.keys[roles['obs'][0]]} has shape {shape}. Does its first axis count episodes or steps? "
        f"Pass --episode-axis 0 for {shape[0]:,} episodes, --episode-axis 1 for {shape[1]:,} environments "
        "that ran side by side, or --episode-axis none if each row is one observation."
    )


def _rows_are_episodes(table: Table, roles: Roles, log: Log) -> bool:
    """Whether flags stand only in the last column, or observations change least along the second axis.

    The reverse proves nothing, since two episodes may be more alike than two steps.
    """
    ends = [at for role in ("terminated", "truncated", "done") for at in roles.get(role, ())]
    table.check_size(log.bytes_held, [*ends, roles["obs"][0]])
    flags = [table.load(at) for at in ends if len(table.fields[at].shape) > 1]
    if any(own[:-1, -1].any() for own in flags) and not any(own[:, :-1].any() for own in flags):
        return True
    sample = table.load(roles["obs"][0])[:_SAMPLED, :_SAMPLED]
    if len(sample) == 1:
        return True
    across, along = (
        moves.ordinary(moves.step_lengths(own.reshape(own.shape[0] * own.shape[1], -1)))
        for own in (sample.swapaxes(0, 1), sample)
    )
    return across > 1.5 * along
