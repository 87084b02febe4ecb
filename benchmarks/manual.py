"""Puts measured tables into the docs, so that no figure is typed by hand."""

import re
from collections.abc import Iterable, Sequence

from af_bench.reports.tables import Sheet
from benchmarks.paths import REPOSITORY

# Each core task's page under docs/core, and its pictures under docs/images/core.
CORE_PAGES = {
    "af/chance/core-v0": "chance",
    "af/grounding/core-v0": "grounding",
    "af/patchwork/core-v0": "patchwork",
    "af/tabletop/core-play-v0": "play",
    "af/tabletop-pixels/core-v0": "tabletop",
    "af/tabletop-pixels/core-distracted-v0": "distracted",
    "af/half-cheetah-pixels/core-v0": "cheetah",
    "af/decoys-pixels/core-v0": "decoys",
}


def publish(page: str, name: str, text: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->` on a page."""
    path = REPOSITORY / page
    block = f"<!-- {name} -->\n{text}\n<!-- /{name} -->"
    updated, count = re.subn(
        rf"<!-- {name} -->.*?<!-- /{name} -->", lambda _: block, path.read_text(encoding="utf-8"), flags=re.S
    )
    if count != 1:
        raise LookupError(f"{page} needs exactly one block named {name}")
    path.write_text(updated, encoding="utf-8")
    print(f"{page}, {name}:\n{text}\n")


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return Sheet("", list(header), [list(row) for row in rows]).markdown()


def publish_table(page: str, name: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    publish(page, name, markdown(header, rows))
