"""Errors that a user can fix."""

from collections.abc import Iterator
from contextlib import contextmanager

from af_datasets.text import printable


class DatasetError(Exception):
    """A dataset is unknown, damaged or unreadable. The message says what to do."""

    def __str__(self) -> str:
        return printable(super().__str__())  # it may quote a name from a log or a mirror


class DiskError(DatasetError):
    """The fault is this machine's, so no other source of a dataset is worth trying."""


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DiskError(
            f"Cannot write datasets: {error}. Set MINARI_DATASETS_PATH to a writable folder with free space."
        ) from error


def damaged(dataset_id: str, finding: str) -> DatasetError:
    if not dataset_id.startswith("af/"):
        return DatasetError(f"{dataset_id}: {finding}. Restore it from a copy, or make it again.")
    return DatasetError(
        f"{dataset_id}: {finding}. Rebuild it with: afbench data generate {dataset_id} --force"
    )
