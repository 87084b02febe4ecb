"""Where a mirror is: in a folder, on a web server, or in a Hugging Face dataset repository."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from af_datasets.errors import DatasetError

VARIABLE = "AF_DATASETS_MIRRORS"
MirrorNames = str | Path | Iterable[str | Path] | None

TIMEOUT = 20  # seconds
_HUB_PATIENCE = 320  # the Hub counts requests in windows of five minutes, and may ask us to wait one out

# From a file's name and a byte to start at, to the byte at which its blocks do start, and those blocks.
Opener = Callable[[str, int], AbstractContextManager[tuple[int, Iterator[bytes]]]]


@dataclass(frozen=True)
class Mirror:
    name: str
    open: Opener
    patience: float = 0  # for an answer to begin, beyond the time-out

    @classmethod
    def named(cls, name: str) -> "Mirror":
        if name.startswith("hf://"):
            return cls(name, _hub(name), _HUB_PATIENCE)
        if name.startswith(("http://", "https://")):
            return cls(name, partial(_from_web, name.rstrip("/")))
        if name.startswith("file://"):
            _, host, path, *_ = urlsplit(name)
            folder = url2pathname(path if host in ("", "localhost") else f"//{host}{path}")
            return cls(name, partial(_from_folder, Path(folder)))
        if "://" in name:
            raise DatasetError(
                f"{name!r} is no mirror. Name an https:// address, hf://OWNER/NAME or a folder."
            )
        return cls(name, partial(_from_folder, Path(name).expanduser().absolute()))


def named_mirrors(names: MirrorNames) -> list[Mirror]:
    if names is None:
        names = [name.strip() for name in os.environ.get(VARIABLE, "").split(",") if name.strip()]
    return [Mirror.named(str(name)) for name in ([names] if isinstance(names, str | Path) else names)]


@contextmanager
def _from_folder(folder: Path, name: str, start: int) -> Iterator[tuple[int, Iterator[bytes]]]:
    with (folder / name).open("rb") as file:
        yield file.seek(start), iter(partial(file.read, 1 << 16), b"")


def _from_web(address: str, name: str, start: int) -> AbstractContextManager[tuple[int, Iterator[bytes]]]:
    import httpx2

    request = partial(httpx2.stream, follow_redirects=True)
    return _streamed(request, f"{address}/{name}", {"User-Agent": "af-envs"}, start)


def _hub(name: str) -> Opener:
    from huggingface_hub import parse_hf_uri

    try:
        uri = parse_hf_uri(
            f"hf://datasets/{name.removeprefix('hf://').removeprefix('datasets/').rstrip('/')}"
        )
    except ValueError as error:
        raise DatasetError(
            f"{name!r} is no mirror. Write hf://OWNER/NAME[@REVISION][/FOLDER]. {error}"
        ) from error
    return partial(_from_hub, uri)


def _from_hub(uri: Any, name: str, start: int) -> AbstractContextManager[tuple[int, Iterator[bytes]]]:
    """Not through hf_hub_download, which takes a file of any size at any pace, and keeps a second copy."""
    from huggingface_hub import hf_hub_url
    from huggingface_hub.utils import build_hf_headers, http_stream_backoff

    url = hf_hub_url(
        uri.id,
        name,
        subfolder=uri.path_in_repo,
        repo_type="dataset",
        revision=uri.revision,
        endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None,
    )
    # It waits as long as the Hub asks. Every other fault is retried by the caller, who can resume.
    request = partial(
        http_stream_backoff, max_retries=2, retry_on_exceptions=(), retry_on_status_codes=(429, 503)
    )
    headers = build_hf_headers(library_name="af-envs")
    return _streamed(request, url, headers, start, partial(_hub_advice, "authorization" in headers))


def _hub_advice(sent_token: bool, response: Any) -> str:
    """The Hub answers alike for a repository that is private and one that does not exist."""
    is_readable = response.headers.get("X-Error-Code") in ("EntryNotFound", "RevisionNotFound")
    if is_readable or response.status_code not in (401, 403, 404):
        return ""
    if sent_token:
        return (
            ". Check the repository's name, and that your token (HF_TOKEN, or else the stored login) is "
            "valid and may read it"
        )
    return (
        ". The repository is private, gated or misspelled, and no token was sent. Set HF_TOKEN to a token "
        "that may read it, or run `hf auth login`"
    )


@contextmanager
def _streamed(
    request: Callable[..., Any],
    url: str,
    headers: dict[str, str],
    start: int,
    advice: Callable[[Any], str] = lambda _: "",
) -> Iterator[tuple[int, Iterator[bytes]]]:
    """A fault that another try may mend comes as a ConnectionError."""
    import httpx2

    headers = headers | {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    try:
        with request("GET", url, headers=headers, timeout=TIMEOUT) as response:
            if not response.is_success:
                may_pass = response.is_server_error or response.status_code in (408, 429)
                raise (ConnectionError if may_pass else DatasetError)(
                    f"HTTP {response.status_code} {response.reason_phrase}{advice(response)}"
                )
            yield start * (response.status_code == 206), response.iter_bytes()
    except (httpx2.RemoteProtocolError, httpx2.ReadError) as error:
        raise ConnectionError(f"the connection was cut ({error})") from error
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ConnectionError(str(error)) from error
