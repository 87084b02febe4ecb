"""Copies a mirror's files: no more than their size, no slower than a floor, and from where a cut left off."""

import io
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, Full, Queue
from typing import IO

from af_datasets.errors import DatasetError, DiskError, disk_errors
from af_datasets.mirrors import locations
from af_datasets.mirrors.index import INDEX_FILE, Download, Index
from af_datasets.mirrors.locations import Mirror
from af_datasets.progress import progress
from af_datasets.storage.manifest import file_sha256

_PAUSES = (0.5, 2.0)  # seconds before the second and the third try
_SLOWEST = 4000  # bytes a second
_HEADWAY = 0.01  # the share of a file that a try must add, to cost none of the three
_LARGEST_INDEX = 20 * 10**6


def read_index(mirror: Mirror) -> Index:
    copy_whole(mirror, INDEX_FILE, buffer := io.BytesIO(), _LARGEST_INDEX)
    return Index.parse(buffer.getvalue())


def copy_whole(mirror: Mirror, name: str, sink: IO[bytes], most: int) -> None:
    """A file whose hash is not known. It may change between tries, so each starts at its first byte."""

    def attempt() -> None:
        sink.truncate(sink.seek(0))
        _copy(mirror, name, sink, most, lambda _: None)

    _with_retries(name, attempt, lambda: 0, most)


def download(mirror: Mirror, wanted: Download, folder: Path) -> Path:
    """What a cut leaves in `folder` is where the next try starts, in this process or a later one."""
    path = folder / f"{wanted.name}.part"

    def attempt() -> None:
        with progress(f"Downloading {wanted.name} from {mirror.name}", wanted.size) as advance:
            advance(size := path.stat().st_size)
            if size < wanted.size:
                with path.open("ab", buffering=0) as file:
                    _copy(mirror, wanted.name, file, wanted.size, advance)
        if path.stat().st_size < wanted.size:
            raise ConnectionError("it was cut short")
        if file_sha256(path) != wanted.sha256:
            path.write_bytes(b"")
            raise ConnectionError("the bytes do not match their SHA-256 sum")

    with disk_errors():
        folder.mkdir(exist_ok=True)
        path.touch()
    _with_retries(wanted.name, attempt, lambda: path.stat().st_size, wanted.size)
    return path


def _copy(mirror: Mirror, name: str, sink: IO[bytes], most: int, advance: Callable[[int], None]) -> None:
    with closing(_blocks(mirror, name, sink.tell())) as blocks:
        for block in blocks:
            if isinstance(block, int):  # a server may ignore the range, and start again
                sink.truncate(sink.seek(block))
                continue
            if sink.tell() + len(block) > most:
                raise DatasetError(f"it is larger than {most:,} bytes")
            advance(len(block))
            with disk_errors():
                while block:
                    block = block[sink.write(block) :]


def _blocks(mirror: Mirror, name: str, start: int) -> Generator[int | bytes, None, None]:
    """The byte at which they start, and then the blocks.

    A socket's time-out starts anew with every byte, so another thread reads while this one keeps the time.
    """
    queue: Queue[int | bytes | Exception | None] = Queue(16)
    abandoned = threading.Event()

    def hand_over(item: int | bytes | Exception | None) -> bool:
        while not abandoned.is_set():
            with suppress(Full):
                queue.put(item, timeout=0.1)
                return True
        return False

    def read() -> None:
        try:
            with mirror.open(name, start) as (first, blocks):
                if hand_over(first) and all(map(hand_over, blocks)):
                    hand_over(None)
        except Exception as error:
            hand_over(error)

    threading.Thread(target=read, daemon=True).start()
    window, owed = locations.TIMEOUT, 0.0
    deadline = time.monotonic() + window + mirror.patience
    try:
        while (item := queue.get(timeout=max(deadline - time.monotonic(), 0))) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
            if isinstance(item, int) or (owed := owed - len(item)) <= 0:
                deadline, owed = time.monotonic() + window, _SLOWEST * window
    except Empty:
        raise TimeoutError(f"it sends under {_SLOWEST / 1000:g} kB a second") from None
    finally:
        abandoned.set()


def _with_retries(name: str, attempt: Callable[[], None], done: Callable[[], int], size: int) -> None:
    pauses, furthest = list(_PAUSES), done()
    while True:
        try:
            return attempt()
        except DiskError:
            raise
        except (OSError, ValueError, DatasetError) as error:
            # A connection that stalls after a good start is worth another, and a trickle is not.
            least = _SLOWEST * locations.TIMEOUT * isinstance(error, TimeoutError)
            if done() > furthest + max(_HEADWAY * size, least):
                furthest = done()
            elif isinstance(error, ConnectionError) and pauses:
                time.sleep(pauses.pop(0))
            else:
                raise DatasetError(f"{name}: {error}") from error
