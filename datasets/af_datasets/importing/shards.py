"""Joins the files of a folder where an episode goes on from one to another."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from af_datasets.frames import Frames
from af_datasets.importing.columns import Columns
from af_datasets.importing.logs import ROWS_A_SHARD, Log, Request
from af_datasets.storage.minari_files import are_frames
from af_datasets.types import Array


def joined(tables: Iterable[Columns], log: Log, request: Request) -> Iterator[Columns]:
    held: list[Columns] = []
    for columns in tables:
        has_ids = columns.layout.is_shard and "episode" in columns.given
        if (
            held
            and "action" in columns.given & held[0].given
            and has_ids
            and np.isnan(columns["action"]).all()
        ):
            # Empty cells do not show how wide an action is.
            columns.arrays["action"] = np.full((len(columns), *held[0]["action"].shape[1:]), np.nan)
        if held and not ((has_ids or columns.layout.follows) and _form(columns) == _form(held[0])):
            yield from _linked(held, log)
            held = []
        if not has_ids and columns.layout.follows is None:
            yield columns
            continue
        for role, values in columns.arrays.items():  # all files' frames might not fit into memory
            if are_frames(values) and not isinstance(values, Frames):
                columns.arrays[role] = request.spool.add(values)
        held.append(columns)
    yield from _linked(held, log)


def _form(columns: Columns) -> object:
    return {role: columns[role].shape[1:] for role in columns.given}, columns.per_step


def _linked(shards: list[Columns], log: Log) -> list[Columns]:
    if len(shards) < 2:
        return shards
    if "episode" in shards[0].given:
        ids, links = _episode_ids(shards)
        if not links:
            return shards
        log.note("An episode goes on in a later file where its id and its next observation or time do.")
        shards = [
            replace(shard, arrays=shard.arrays | {"episode": own})
            for shard, own in zip(shards, ids, strict=True)
        ]
    return [_concatenated(shards, log)]


def _episode_ids(shards: list[Columns]) -> tuple[list[Array], int]:
    """Ids that hold across the files, and how many times an episode goes on. Files may also reuse an id."""
    latest: dict[str, tuple[int, Columns, Array]] = {}
    ids, count, links = [], 0, 0
    for shard in shards:
        order = np.lexsort([shard[role] for role in ("time", "episode") if role in shard.given])
        episodes = np.split(order, np.flatnonzero(np.diff(shard["episode"][order])) + 1)
        own = []
        for name, rows in zip(shard.episodes, episodes, strict=True):
            earlier = latest.get(name)
            if earlier and _goes_on(*earlier[1:], shard, rows):
                number, links = earlier[0], links + 1
            else:
                number, count = count, count + 1
            own.append(number)
            latest[name] = number, shard, rows
        ids.append(np.array(own)[shard["episode"]])
    return ids, links


def _goes_on(before: Columns, earlier: Array, after: Columns, later: Array) -> bool:
    last, first, timed = earlier[-1], later[0], "time" in after.given
    wait = after["time"][first] - before["time"][last] if timed else 1
    if wait <= 0 or after["first"][first]:
        return False
    if "next_obs" in after.given:
        expected, found = np.ravel(before["next_obs"][last]), np.ravel(after["obs"][first])
        ended = any(before[flag][last] for flag in ("terminated", "truncated", "done", "last", "final"))
        return not ended and expected.shape == found.shape and np.allclose(expected, found, rtol=1e-6)
    if not timed:
        return False
    waits = np.append(np.diff(before["time"][earlier]), np.diff(after["time"][later]))
    return bool(wait <= 1.5 * waits.max() if len(waits) else wait == 1)


def _concatenated(shards: list[Columns], log: Log) -> Columns:
    first, names = shards[0], list(dict.fromkeys(name for shard in shards for name in shard.demonstrators))
    numbers = {name: number for number, name in enumerate(names)}

    def part(place: int, role: str) -> Any:
        shard = shards[place]
        if role == "demonstrator":
            return np.array([numbers[name] for name in shard.demonstrators])[shard[role]]
        return shard[role] + place * ROWS_A_SHARD if role == "row" else shard[role]

    arrays = {}
    for role, values in first.arrays.items():
        if not role.startswith("?"):  # each file codes its unused keys in its own way
            parts = [part(place, role) for place in range(len(shards))]
            arrays[role] = Frames.joined(parts, 1) if isinstance(values, Frames) else np.concatenate(parts)
    source = replace(first.source, path=log.path, shards=tuple(shard.source for shard in shards))
    return replace(first, source=source, arrays=arrays, demonstrators=names)
