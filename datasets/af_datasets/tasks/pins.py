"""The hashes that the catalog holds each dataset to. benchmarks/catalog/pin_datasets.py writes them."""

import functools
import json
from pathlib import Path
from typing import Literal

# The catalog's very bits; a catalog task that came out otherwise here; one at another size or diversity;
# and a dataset that a user made.
Origin = Literal["pinned", "local-regeneration", "variant", "own"]

PINS_FILE = Path(__file__).with_name("pins.json")


@functools.cache
def pins() -> dict[str, dict[str, str]]:
    return json.loads(PINS_FILE.read_text())


def origin_of(dataset_id: str, content_sha256: str, ground_truth_sha256: str) -> Origin:
    if dataset_id not in pins():
        return "variant" if dataset_id.startswith("af/") else "own"
    matches = pins()[dataset_id] == {"content": content_sha256, "ground_truth": ground_truth_sha256}
    return "pinned" if matches else "local-regeneration"
