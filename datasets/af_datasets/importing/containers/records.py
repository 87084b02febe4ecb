"""JSON and JSON Lines, whose records hold a step each, or an episode or a batch of steps each."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from af_datasets.importing import presets
from af_datasets.importing.containers.files import open_text
from af_datasets.importing.logs import Log, Request, Source
from af_datasets.importing.names import USUAL, fits
from af_datasets.importing.tables import Field, Table, stacked

Record = Mapping[str, Any]

SAMPLED_RECORDS = 20
_DEEPEST = 32
_SPACE = re.compile(r"\s*")
_ONE_A_STEP = "|".join(USUAL[role][0] for role in ("reward", "time", "done", "terminated", "truncated"))


def json_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    source = Source(path, "record")
    try:
        records = [_flattened(record, source) for record in _records(open_text(source).read(), source)]
    except RecursionError:
        raise source.fault(f"it is nested more than {_DEEPEST} deep.") from None
    if not records:
        raise source.fault("it is empty.")
    if not hold_many_steps(records[:SAMPLED_RECORDS]):
        yield _table(source, _columns(records, source), np.arange(len(records)) + 1)
    elif "eps_id" in records[0]:
        # RLlib cuts its batches by length, and an episode may go on in the next.
        counts = [len(_listed(record.get("eps_id"))) for record in records]
        columns = {
            key: [value for batch in batches for value in _listed(batch)]
            for key, batches in _columns(records, source).items()
        }
        if isinstance(records[0].get("obs"), str):
            raise source.fault(
                "its observations are pickled, and are never loaded. Set output_compress_columns=[]."
            )
        whole = {
            key: values for key, values in columns.items() if len(values) == sum(counts) and key != "type"
        }
        yield _table(source, whole, np.repeat(np.arange(len(records)) + 1, counts))
    else:
        for number, record in enumerate(records, 1):
            own = Source(path, group=f"record {number}" * (len(records) > 1))
            fields = {key: field_of(value, own, key) for key, value in record.items() if value is not None}
            yield episode_table(own, fields, len(records) > 1)


def hold_many_steps(records: Sequence[Record]) -> bool:
    """Whether what is one value a step comes in lists. Without such a key, the observation decides."""
    if {"obs", "acts", "terminal", "infos"} <= set(records[0]) or records[0].get("type") == "SampleBatch":
        return True
    single = [value for record in records for key, value in record.items() if fits(_ONE_A_STEP, key)]
    if any(isinstance(value, list) and len(value) > 1 for value in single):
        return True
    observed = [value for key, value in records[0].items() if fits(USUAL["obs"][0], key)]
    is_series = len(records) == 1 or any(len(_shape(value)) in (2, 4) for value in observed)
    return is_series and all(isinstance(value, list) for value in single)


def episode_table(source: Source, fields: Mapping[str, Field], is_episode: bool = True) -> Table:
    shapes = {key: field.shape for key, field in fields.items()}
    is_imitation = "acts" in fields and shapes.get("terminal") == ()
    preset = presets.IMITATION if is_imitation else presets.recognise(shapes, is_array_file=False)
    return Table(source, fields, preset, is_episode=is_episode)


def field_of(values: Any, source: Source, key: str, rows: Any = None) -> Field:
    if not isinstance(values, list):
        return Field.of(np.array(values))
    leaf = first = next((value for value in values if value is not None), np.nan)
    while isinstance(leaf, list) and leaf:
        leaf = leaf[0]
    dtype = np.dtype(np.float64 if isinstance(leaf, int | float) else object)
    rows = range(len(values)) if rows is None else rows
    return Field((len(values), *_shape(first)), dtype, partial(stacked, values, source, rows, key))


def _shape(value: Any) -> tuple[int, ...]:
    shape = []
    while isinstance(value, list):
        shape.append(len(value))
        value = value[0] if value else None
    return tuple(shape)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _records(text: str, source: Source) -> Iterator[Any]:
    """Values one after another. A list at the top is a list of records."""
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, space.end())
        except ValueError as error:
            raise source.fault(f"it is not JSON ({error}).") from None
        yield from _listed(value)


def _flattened(record: Any, source: Source, depth: int = 0) -> Record:
    """Objects in objects become keys with a / between their names."""
    if not isinstance(record, dict):
        raise source.fault(f"its records must be objects with keys, and not {json.dumps(record)[:40]}.")
    if depth > _DEEPEST:
        raise RecursionError
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{key}/{inner}": leaf for inner, leaf in _flattened(value, source, depth + 1).items()}
        else:
            flat[key] = value
    return flat


def _columns(records: Sequence[Record], source: Source) -> dict[str, list[Any]]:
    keys = dict.fromkeys(key for record in records for key in record)
    if len(keys) * len(records) > 100 * sum(map(len, records)) + 10**6:
        raise source.fault(f"its records share few keys: there are {len(keys):,} different ones.")
    return {key: [record.get(key) for record in records] for key in keys}


def _table(source: Source, columns: Mapping[str, list[Any]], rows: Any) -> Table:
    fields = {key: field_of(values, source, key, rows) for key, values in columns.items()}
    preset = presets.recognise({key: field.shape for key, field in fields.items()}, is_array_file=False)
    return Table(source, fields, preset, rows=rows)
