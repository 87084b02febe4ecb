"""Parquet and Arrow files."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from af_datasets.importing.containers.records import (
    SAMPLED_RECORDS,
    episode_table,
    field_of,
    hold_many_steps,
    inner_lists,
    record_tables,
)
from af_datasets.importing.containers.video import checked_frames, pictures_in
from af_datasets.importing.logs import Log, Request, Source
from af_datasets.importing.tables import UNREADABLE, Field, Layout, Table, preset_of, stacked
from af_datasets.types import Array


def arrow_tables(path: Path, log: Log, request: Request) -> Iterator[Table]:
    source = Source(path)
    whole = read_arrow(source)
    sample = whole.slice(0, SAMPLED_RECORDS).to_pylist()
    if sample and whole.column_names == ["item"] and isinstance(sample[0]["item"], bytes):
        raise source.fault(
            "it holds RLlib's episode objects, packed with msgpack, which only RLlib can open. Write them "
            "again with output_write_episodes=False and output_compress_columns=[]."
        )
    if sample and inner_lists(sample[0], request):
        yield from record_tables(source, whole.to_pylist(), request)
    elif sample and hold_many_steps(sample):
        for row in range(len(whole)):
            own = Source(path, group=f"episode {row}")
            cells = {key: whole[key][row] for key in whole.column_names if whole[key][row].is_valid}
            yield episode_table(
                own, {key: _cell_field(cell, own, key, request) for key, cell in cells.items()}
            )
    else:
        fields = fields_of(whole, source, request)
        yield Table(source, fields, Layout(preset_of(fields)))


def read_arrow(source: Source) -> Any:
    """With the parts of a struct as columns of their own."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise source.fault("reading it takes the logs extra: pip install 'af-envs[logs]'") from None
    try:
        with source.path.open("rb") as file:
            magic = file.read(4)
            file.seek(0)
            if magic == b"PAR1":
                parquet = pq.ParquetFile(file)
                groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
                chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
                source.check_size(sum(max(4 * c.num_values, c.total_uncompressed_size) for c in chunks))
                table = parquet.read()
            else:
                table = (pa.ipc.open_file if magic == b"ARRO" else pa.ipc.open_stream)(file).read_all()
                source.check_size(table.nbytes)
        table.validate(full=True)
    except MemoryError:  # Arrow's own is an ArrowException too
        raise
    except (*UNREADABLE, pa.ArrowException) as error:
        raise source.fault(f"it is not a whole Parquet or Arrow file ({error}).") from error
    if len(set(table.column_names)) < table.num_columns:
        raise source.fault("two of its columns have the same name.")
    while any(pa.types.is_struct(column.type) for column in table.columns):
        table = table.flatten()
    return table


def fields_of(table: Any, source: Source, request: Request) -> dict[str, Field]:
    fields = {}
    for key, column in zip(table.column_names, table.columns, strict=True):
        if key.endswith(".bytes"):  # the datasets library stores a picture as a struct of bytes and path
            fields[key.removesuffix(".bytes")] = _picture_field(column, source, request)
        elif not (key.endswith(".path") and key.replace(".path", ".bytes") in table.column_names):
            fields[key] = _field(column, source, key)
    return fields


def _cell_field(cell: Any, source: Source, key: str, request: Request) -> Field:
    return _field(cell.values, source, key) if hasattr(cell, "values") else Field.of(np.array(cell.as_py()))


def _field(column: Any, source: Source, key: str) -> Field:
    first = field_of(column.drop_null().slice(0, 1).to_pylist(), source, key)
    return Field((len(column), *first.shape[1:]), first.dtype, partial(_array, column, source, key))


def _picture_field(column: Any, source: Source, request: Request) -> Field:
    def load() -> Any:
        pictures = ((source, pictures_in(io.BytesIO(cell.as_py() or b""))) for cell in column)
        return request.spool.add(checked_frames(pictures, request))

    return Field((len(column), 0, 0, 3), np.dtype(np.uint8), load, streamed=True)


def _array(column: Any, source: Source, key: str) -> Array:
    import pyarrow as pa

    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return np.array(column.to_numpy(zero_copy_only=False))
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return _array(column.cast(pa.int64()), source, key)
    is_list = pa.types.is_fixed_size_list(kind) or pa.types.is_list(kind) or pa.types.is_large_list(kind)
    if is_list and not column.null_count and len(column.value_lengths().unique()) == 1:
        inner = _array(column.flatten(), source, key)
        return inner.reshape(len(column), len(inner) // len(column), *inner.shape[1:])
    return stacked(column.to_pylist(), source, range(len(column)), key)
