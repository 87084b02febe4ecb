"""Generates the catalog's datasets and the ranked instances afresh, and pins those that have no hash yet.

    python -m benchmarks.catalog.pin_datasets [PATTERN ...]

A released dataset never changes, so a pinned one is only compared. Each one's time and memory are kept
under results/published, for benchmarks/catalog/publish.py. The datasets replace those in Minari's root.
"""

import json
import shutil
import sys
from fnmatch import fnmatch

from af_bench.suites import SUITES, suite_runs
from af_datasets import catalog
from af_datasets.storage.store import LocalStore
from af_datasets.tasks.pins import PINS_FILE
from benchmarks.command_cost import cost_of
from benchmarks.paths import generation_cost_file


def regenerate(dataset_id: str) -> None:
    store = LocalStore(dataset_id)
    shutil.rmtree(store.folder, ignore_errors=True)  # --force would keep a pinned copy, and hide a change
    cost = cost_of("data", "generate", dataset_id, "--force")
    manifest = store.checked_manifest()
    files = [*store.folder.rglob("*"), store.ground_truth_path(manifest)]
    cost_file = generation_cost_file(dataset_id)
    cost_file.parent.mkdir(parents=True, exist_ok=True)
    cost_file.write_text(
        json.dumps(cost | {"bytes": sum(path.stat().st_size for path in files if path.is_file())})
    )

    pins = json.loads(PINS_FILE.read_text())
    print(f"{dataset_id}: {manifest.origin if dataset_id in pins else 'newly pinned'}, {cost}", flush=True)
    if dataset_id not in pins:
        pins[dataset_id] = {"content": manifest.content_sha256, "ground_truth": manifest.ground_truth_sha256}
        PINS_FILE.write_text(json.dumps(pins, indent=1, sort_keys=True) + "\n")
        manifest.model_copy(update={"origin": "pinned"}).write(store.folder)


def main() -> None:
    ranked = (run.dataset for suite in SUITES for run in suite_runs(suite))
    for dataset_id in sorted({*catalog(), *ranked}):
        if any(fnmatch(dataset_id, pattern) for pattern in sys.argv[1:] or "*"):
            regenerate(dataset_id)


if __name__ == "__main__":
    main()
