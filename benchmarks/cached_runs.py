"""Harness runs for the published tables. None is repeated: they are kept under results/published."""

import json
from collections.abc import Sequence
from pathlib import Path

from af_bench import evaluate
from af_bench.cli.options import parse_settings
from af_bench.records.folders import RESULT_FILE, folder_for
from af_bench.records.results import Result
from benchmarks.paths import PUBLISHED

SEEDS = range(5)  # settings were tuned on seeds from 100 up


def folder(label: str, dataset: str) -> Path:
    return folder_for(PUBLISHED, dataset, label)


def run(label: str, dataset: str, seeds: Sequence[int] = SEEDS) -> Result:
    """`label` is an agent's name, followed by any KEY=VALUE settings, or by labels=N."""
    stored = folder(label, dataset) / f"{len(seeds)}-seeds" / RESULT_FILE
    if not stored.exists():
        agent, *texts = label.split()
        settings = parse_settings(texts)
        labels = settings.pop("labels", None)
        evaluate(
            agent, dataset, seeds=seeds, labels=labels, settings=settings, out=stored.parent, pictures=False
        )
    return json.loads(stored.read_text()) | {"agent": label}
