"""Errors that a user can fix."""


class DatasetError(Exception):
    """A dataset is unknown, damaged or unreadable. The message says what to do."""


def damaged(dataset_id: str, finding: str) -> DatasetError:
    if not dataset_id.startswith("af/"):
        return DatasetError(f"{dataset_id}: {finding}. Restore it from a copy, or make it again.")
    return DatasetError(
        f"{dataset_id}: {finding}. Rebuild it with: afbench data generate {dataset_id} --force"
    )
