"""A file of text, packed or not, in whatever encoding."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import charset_normalizer

from af_datasets.importing.logs import Source

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# In others, such as Big5, a guess could swallow the separator after a letter.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]


def suffix_of(path: Path) -> str:
    """That of the content, under any compression."""
    return (path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path).suffix.lower()


def open_text(source: Source) -> io.TextIOWrapper:
    try:
        with _UNPACKERS.get(source.path.suffix.lower(), open)(source.path, "rb") as file:
            source.check_size(file.seek(0, io.SEEK_END))
            file.seek(0)
            content = file.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise source.fault(f"it cannot be read whole ({error}).") from error
    match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None:
        raise source.fault("it is not text. Save it as UTF-8.")
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    return io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
