"""A file of text, packed or not."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit

from af_datasets.importing import logs
from af_datasets.importing.logs import Source

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_LARGEST_RATIO, _ALWAYS_PLAUSIBLE_BYTES = 10_000, 10**9  # no log of numbers packs that well
# After a byte-order mark, the first that decodes the whole file.
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]


def suffix_of(path: Path) -> str:
    """That of the content, under any compression."""
    return (path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path).suffix.lower()


def open_text(source: Source) -> io.TextIOWrapper:
    unpacker = _UNPACKERS.get(source.path.suffix.lower())
    try:
        with (unpacker or open)(source.path, "rb") as file:
            size = source.path.stat().st_size
            if unpacker:
                # Seeking unpacks without keeping anything, and stops at the end if that comes first.
                plausible = max(_ALWAYS_PLAUSIBLE_BYTES, _LARGEST_RATIO * size)
                if (size := file.seek(min(plausible, logs.LARGEST_BYTES) + 1)) > plausible:
                    raise source.fault(f"it unpacks to over the limit of {_LARGEST_RATIO:,} times its size.")
            source.check_size(size)
            file.seek(0)
            content = file.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise source.fault(f"it cannot be read whole ({error}).") from error
    if b"\0" in content[:2]:
        raise source.fault("it is not text, or it is UTF-16 without a byte-order mark. Save it as UTF-8.")
    text = UnicodeDammit(content, user_encodings=_ENCODINGS)
    return io.TextIOWrapper(io.BytesIO(text.detector.markup), text.original_encoding, newline="")
