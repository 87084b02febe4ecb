"""Puts measured tables into the docs, so that no figure is typed by hand."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent


def publish(page: str, name: str, text: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->` on a page."""
    path = REPOSITORY / page
    block = f"<!-- {name} -->\n{text}\n<!-- /{name} -->"
    updated, count = re.subn(
        rf"<!-- {name} -->.*?<!-- /{name} -->", lambda _: block, path.read_text(), flags=re.S
    )
    if count != 1:
        raise LookupError(f"{page} needs exactly one block named {name}")
    path.write_text(updated)
    print(f"{page}, {name}:\n{text}\n")
