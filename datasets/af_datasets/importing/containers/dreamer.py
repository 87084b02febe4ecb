"""DreamerV3's replay folder, whose files are chunks of a worker's steps, cut in mid-episode."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from af_datasets.importing.containers.arrays import npz_tables
from af_datasets.importing.logs import Log, Request
from af_datasets.importing.presets import DREAMER, DREAMER_3
from af_datasets.importing.tables import Field, Table

_NAME = re.compile(r"(?P<time>\d+T\w+)-(?P<id>\w+)-(?P<successor>\w+)-(?P<length>\d{1,9})\.npz")


def are_chunks(paths: list[Path]) -> bool:
    return all(_NAME.fullmatch(path.name) for path in paths)


def chunk_tables(paths: list[Path], log: Log, request: Request) -> Iterator[Table]:
    """Each worker's chunks in turn."""
    names = {path: name for path in paths if (name := _NAME.fullmatch(path.name))}
    # Its 2023 version saves an unfinished chunk again at every checkpoint, each time with more rows.
    longest = {
        (path.parent, names[path]["time"], names[path]["id"]): path
        for path in sorted(paths, key=lambda path: int(names[path]["length"]))
    }
    if len(longest) < len(paths):
        log.note(f"Left out {len(paths) - len(longest):,} earlier and shorter copies of its chunks.")
    waiting = dict.fromkeys(sorted(longest.values()))
    by_id = {(path.parent, names[path]["id"]): path for path in waiting}
    successors = {path: by_id.get((path.parent, names[path]["successor"])) for path in waiting}
    continued = set(successors.values())
    for start in sorted(waiting, key=continued.__contains__):
        path: Path | None = start
        while path and path in waiting:
            del waiting[path]
            for table in npz_tables(path, log, request):
                if table.layout.preset in (DREAMER, DREAMER_3):
                    table.fields = [_filled(field, int(names[path]["length"])) for field in table.fields]
                    table.layout = replace(table.layout, preset=DREAMER_3, follows=path != start)
                table.layout = replace(table.layout, is_episode=True)
                yield table
            path = successors[path]


def _filled(field: Field, length: int) -> Field:
    """The 2023 version also saves the rows that it never wrote to."""
    if field.shape[:1] <= (length,):
        return field
    return Field((length, *field.shape[1:]), field.dtype, lambda: field.load()[:length])
