"""Where the scripts read and write."""

from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
IMAGES = REPOSITORY / "docs" / "images"
PUBLISHED = REPOSITORY / "results" / "published"  # measurements that git does not track


def generation_cost_file(dataset_id: str) -> Path:
    return PUBLISHED / "generation" / f"{dataset_id.replace('/', '--')}.json"
