"""Errors that a user can fix."""


class DatasetError(Exception):
    """A dataset is unknown, damaged or unreadable. The message says what to do."""


def damaged(dataset_id: str, finding: str) -> DatasetError:
    return DatasetError(
        f"{dataset_id}: {finding}. Rebuild it with: afbench data generate {dataset_id} --force"
    )
