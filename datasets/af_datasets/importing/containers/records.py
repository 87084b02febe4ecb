"""JSON and JSON Lines, whose records each hold a step, an episode or a batch of steps."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from af_datasets.importing import presets
from af_datasets.importing.containers.files import open_text
from af_datasets.importing.logs import Log, Request, Source
from af_datasets.importing.names import OBSERVATION, USUAL, covered, fits, named
from af_datasets.importing.tables import Field, Layout, Table, preset_of, stacked

Record = Mapping[str, Any]

SAMPLED_RECORDS = 20
_DEEPEST = 32
_SPACE = re.compile(r"\s*")
_STEPS = r"(.*[/_])?((time_?)?steps|transitions|trajectory)"
_LISTS = rf"{_STEPS}|(.*/)?(episodes|trajectories|rollouts|demos)"
_ONE_A_STEP = "|".join(USUAL[role][0] for role in ("reward", "time", "done", "terminated", "truncated"))


def json_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    source = Source(path, "record")
    try:
        values = list(_values(open_text(source).read(), source))
        # One list is the file's list of records. Several are episodes, or else batches of steps.
        records = [record for value in values for record in _listed(value)]
        if len(values) > 1 and all(
            isinstance(value, list) and not _go_on(value, request) for value in values
        ):
            records = values
        yield from record_tables(source, records, request)
    except RecursionError:
        raise source.fault(f"it is nested more than {_DEEPEST} deep.") from None


def record_tables(
    source: Source, values: list[Any], request: Request, shared: Record | None = None
) -> Iterator[Table]:
    """`shared` is what stands beside the list, where it lies within a record."""
    records = [_flattened({"steps": value} if _first_object(value) else value, source) for value in values]
    if not records:
        raise source.fault("it is empty.")
    if any(inner_lists(record, request) for record in records[:SAMPLED_RECORDS]):
        for number, record in enumerate(records, 1):
            inner = inner_lists(record, request)
            if not inner:
                raise source.fault("it holds no list of steps, as the others do.", number)
            beside = {key: value for key, value in record.items() if not isinstance(value, list)}
            for key in inner:
                place = [source.group, f"record {number}" * (len(records) > 1), key]
                own = replace(source, group=", ".join(filter(None, place)))
                for table in record_tables(own, record[key], request, {**(shared or {}), **beside}):
                    is_one_of_several = len(records) > 1 or len(inner) > 1
                    table.layout = replace(
                        table.layout, is_episode=table.layout.is_episode or is_one_of_several
                    )
                    yield table
    elif not hold_many_steps(records[:SAMPLED_RECORDS]) or (len(records) == 1 and fits(_STEPS, source.group)):
        yield _table(source, _columns(records, source), np.arange(len(records)) + 1, shared or {})
    elif "eps_id" in records[0]:
        # RLlib cuts its batches by length, and an episode may go on in the next.
        counts = [len(_listed(record.get("eps_id"))) for record in records]
        columns = {
            key: [value for batch in batches for value in _listed(batch)]
            for key, batches in _columns(records, source).items()
        }
        if isinstance(records[0].get("obs"), str):
            raise source.fault(presets.PICKLED_BY_RLLIB)
        whole = {
            key: values for key, values in columns.items() if len(values) == sum(counts) and key != "type"
        }
        yield _table(source, whole, np.repeat(np.arange(len(records)) + 1, counts), {})
    else:
        for number, record in enumerate(records, 1):
            own = Source(source.path, group=f"record {number}" * (len(records) > 1))
            present = {key: value for key, value in {**(shared or {}), **record}.items() if value is not None}
            fields = {key: field_of(value, own, key) for key, value in present.items()}
            yield episode_table(own, fields, len(records) > 1)


def inner_lists(record: Record, request: Request) -> list[str]:
    """The keys of a record that hold a list of steps or of episodes, where it has no observation itself."""

    def is_observed(keys: Sequence[str]) -> bool:
        asked = request.keys.get("obs")
        if asked:
            return any(named(re.split("[/.]", name)[0], keys) or covered(name, keys) for name in asked)
        return any(fits(USUAL["obs"][0], key) for key in keys)

    if any(fits(OBSERVATION, key) for key in record) or "eps_id" in record:
        return []
    return [
        key
        for key, value in record.items()
        if (first := _first_object(value)) is not None
        and (is_observed(list(first)) or (fits(_LISTS, key) and not is_observed(list(record))))
    ]


def _first_object(value: Any) -> Record | None:
    """Of a list of objects, or of a list of such lists."""
    for _ in range(2):
        value = value[0] if isinstance(value, list) and value else None
        if isinstance(value, dict):
            return value
    return None


def _go_on(steps: list[Any], request: Request) -> bool:
    """Whether the records of a list say for themselves where an episode goes on."""
    keys = steps[0] if steps and isinstance(steps[0], dict) else ()
    said = any(fits(USUAL[role][0], key) for role in ("episode", "next_obs") for key in keys)
    return not steps or said or bool({"episode", "next_obs"} & set(request.keys))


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
    is_imitation = "acts" in fields and "terminal" in fields and fields["terminal"].shape == ()
    preset = presets.IMITATION if is_imitation else preset_of(fields)
    return Table(source, fields, Layout(preset, is_episode))


def field_of(values: Any, source: Source, key: str, rows: Any = None) -> Field:
    if not isinstance(values, list):
        return Field.of(np.array(values))
    leaf = first = next((value for value in values if value is not None), np.nan)
    if len(_shape(first)) > _DEEPEST:
        raise source.fault(f"the lists of {key} are nested more than {_DEEPEST} deep.")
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


def _values(text: str, source: Source) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, space.end())
        except ValueError as error:
            raise source.fault(f"it is not JSON ({error}).") from None
        yield value


def _flattened(record: Any, source: Source, depth: int = 0) -> Record:
    """Objects in objects become keys with a / between their names."""
    if not isinstance(record, dict):
        raise source.fault(f"its records must be objects with keys, and not {json.dumps(record)[:40]}.")
    if depth > _DEEPEST:
        raise RecursionError
    if record.get("type") == "MultiAgentBatch" and isinstance(batches := record.get("policy_batches"), dict):
        if len(batches) != 1:
            raise source.fault(f"it holds the steps of {len(batches)} policies. Write each to its own file.")
        return {"type": "SampleBatch", **_flattened(next(iter(batches.values())), source, depth + 1)}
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


def _table(source: Source, columns: Mapping[str, list[Any]], rows: Any, shared: Record) -> Table:
    fields = {key: field_of(values, source, key, rows) for key, values in columns.items()}
    beside = {key: Field.of(np.array(value)) for key, value in shared.items() if value is not None}
    return Table(source, beside | fields, Layout(preset_of(fields)), rows=rows)
