"""Gets files from a mirror: a web server, a Hugging Face dataset repository or a folder."""

import hashlib
import http.client
import io
import os
import re
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from af_datasets.errors import DatasetError
from af_datasets.mirrors.index import INDEX_FILE, Download, Index
from af_datasets.progress import progress

VARIABLE = "AF_DATASETS_MIRRORS"
MirrorNames = str | Path | Iterable[str | Path] | None

_PAUSES = (0.5, 2.0)  # seconds before the second and the third try
_TIMEOUT = 20
_LARGEST_INDEX = 20 * 10**6
_HUB = re.compile(
    r"hf://(?:datasets/)?(?P<repository>[\w.-]+/[\w.-]+)(?:@(?P<revision>[\w.-]+))?(?P<folder>/.*)?"
)


@dataclass(frozen=True)
class Mirror:
    name: str
    url: str
    token: str | None = field(default=None, repr=False)

    @classmethod
    def named(cls, name: str) -> "Mirror":
        if hub := _HUB.fullmatch(name):
            endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
            path = f"datasets/{hub['repository']}/resolve/{hub['revision'] or 'main'}{hub['folder'] or ''}"
            return cls(name, f"{endpoint}/{path}", os.environ.get("HF_TOKEN"))
        if name.startswith(("http://", "https://", "file://")):
            return cls(name, name)
        if "://" in name:
            raise DatasetError(
                f"{name!r} is no mirror. Name an https:// address, hf://OWNER/NAME or a folder."
            )
        return cls(name, Path(name).expanduser().resolve().as_uri())

    def index(self) -> Index:
        buffer = io.BytesIO()
        _with_retries(INDEX_FILE, lambda: self._copy(INDEX_FILE, buffer, _LARGEST_INDEX, lambda _: None))
        return Index.parse(buffer.getvalue())

    def download(self, wanted: Download, path: Path) -> None:
        def attempt() -> None:
            with (
                path.open("wb") as file,
                progress(f"Downloading {wanted.name} from {self.name}", wanted.size) as advance,
            ):
                if self._copy(wanted.name, file, wanted.size, advance) != wanted.sha256:
                    raise ConnectionError("the bytes do not match their SHA-256 sum")

        _with_retries(wanted.name, attempt)

    def _copy(self, name: str, sink: IO[bytes], most: int, advance: Callable[[int], None]) -> str:
        request = urllib.request.Request(f"{self.url.rstrip('/')}/{name}", headers={"User-Agent": "af-envs"})
        if self.token:
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        digest = hashlib.sha256()
        sink.seek(0)
        sink.truncate()
        with urllib.request.urlopen(request, timeout=_TIMEOUT) as response:
            while block := response.read(1 << 20):
                if sink.tell() + len(block) > most:
                    raise DatasetError(f"{name} is larger than {most:,} bytes")
                sink.write(block)
                digest.update(block)
                advance(len(block))
            if getattr(response, "length", None):
                raise ConnectionError("the connection was cut")
        return digest.hexdigest()


def named_mirrors(names: MirrorNames) -> list[Mirror]:
    if names is None:
        names = [name.strip() for name in os.environ.get(VARIABLE, "").split(",") if name.strip()]
    return [Mirror.named(str(name)) for name in ([names] if isinstance(names, str | Path) else names)]


def _with_retries(name: str, attempt: Callable[[], object]) -> None:
    for pause in (*_PAUSES, None):
        try:
            attempt()
        except (OSError, ValueError, http.client.HTTPException) as error:
            if pause is None or _is_final(error):
                raise DatasetError(f"{name}: {error}") from error
            time.sleep(pause)
        else:
            return


def _is_final(error: Exception) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code < 500 and error.code not in (408, 429)
    return isinstance(getattr(error, "reason", error), FileNotFoundError | NotADirectoryError | ValueError)
