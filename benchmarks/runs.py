"""Harness runs for the published tables. Finished ones are kept under results/published and not repeated."""

import json

from publishing import REPOSITORY

from af_bench import evaluate
from af_bench.folders import folder_for

SEEDS = range(5)  # settings were tuned on seeds from 100 up


def folder(label: str, dataset: str):
    return folder_for(REPOSITORY / "results" / "published", dataset, label)


def run(label: str, dataset: str, seeds=SEEDS) -> dict:
    """`label` is an agent's name, followed by any KEY=VALUE settings."""
    agent, *settings = label.split()
    stored = folder(label, dataset) / "result.json"
    if not stored.exists():
        evaluate(
            agent, dataset, seeds=seeds, settings=dict(s.split("=") for s in settings), out=stored.parent
        )
    return json.loads(stored.read_text()) | {"agent": label}
