"""The runs behind the admission test. Each is kept as a line of record.csv, and is never repeated.

A test holds each line's hash to its dataset's pin. After a change to an agent, delete its lines.
"""

import csv
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from filelock import FileLock, Timeout

from benchmarks.cached_runs import evaluate_label, folder

RECORD = Path(__file__).with_name("record.csv")
SEEDS = (100, 101, 102)
METRICS = ("score", "violation_proxy", "reachability_precision")
_COLUMNS = ("dataset", "agent", "seed", *METRICS, "dataset_sha256")
_HASH_DIGITS = 12

Line = dict[str, str]
Lines = dict[tuple[str, str, int], Line]


def recorded() -> Lines:
    """The lines by dataset, agent and seed. An agent's name may be followed by KEY=VALUE or labels=N."""
    if not RECORD.exists():
        return {}
    with RECORD.open(newline="") as file:
        return {(line["dataset"], line["agent"], int(line["seed"])): line for line in csv.DictReader(file)}


def _measured(dataset: str, label: str, seed: int) -> Line:
    with warnings.catch_warnings(action="ignore"):
        result = evaluate_label(label, dataset, [seed], device="cpu")
    figures = ["" if (value := result["seeds"][0][key]) is None else round(value, 4) for key in METRICS]
    line = dataset, label, seed, *figures, result["dataset_sha256"][:_HASH_DIGITS]
    return dict(zip(_COLUMNS, map(str, line), strict=True))


def run_once(dataset: str, label: str, seed: int) -> bool:
    """Whether it ran now. It does not if it is recorded, or if another process is at it."""
    claim = folder(label, dataset) / f"admission-seed-{seed}.lock"
    claim.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(claim, timeout=0):
            if (dataset, label, seed) in recorded():
                return False
            # A process for each, which gives its memory back.
            with ProcessPoolExecutor(1, get_context("fork")) as process:
                _keep(process.submit(_measured, dataset, label, seed).result())
            return True
    except Timeout:
        return False


def _keep(line: Line) -> None:
    with FileLock(folder("admission", "record").with_suffix(".lock")):
        lines = recorded() | {(line["dataset"], line["agent"], int(line["seed"])): line}
        draft = RECORD.with_suffix(".draft")
        with draft.open("w", newline="") as file:
            writer = csv.DictWriter(file, _COLUMNS, lineterminator="\n")
            writer.writeheader()
            writer.writerows(lines[key] for key in sorted(lines))
        draft.replace(RECORD)
