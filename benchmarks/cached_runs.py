"""Harness runs for the published tables. None is repeated: a baseline's submission serves where it has the
run, and the others are kept under results/published."""

import json

from af_bench import evaluate
from af_bench.cli.options import parse_settings
from af_bench.records.folders import SUBMISSIONS, folder_for
from af_bench.records.results import summarise
from benchmarks.manual import REPOSITORY

SEEDS = range(5)  # settings were tuned on seeds from 100 up


def folder(label: str, dataset: str):
    return folder_for(REPOSITORY / "results" / "published", dataset, label)


def submitted(agent: str, dataset: str, seeds=None) -> dict | None:
    for path in (REPOSITORY / SUBMISSIONS).glob(f"*/{agent}/submission.json"):
        for result in json.loads(path.read_text())["results"]:
            if result["dataset"] == dataset and len(result["seeds"]) >= len(seeds or ()):
                # Seeds do not depend on each other, so the first few are a run of their own.
                first = result["seeds"][: len(seeds) if seeds else None]
                return result | summarise(first) | {"seeds": first}
    return None


def run(label: str, dataset: str, seeds=SEEDS) -> dict:
    """`label` is an agent's name, followed by any KEY=VALUE settings, or by labels=N."""
    agent, *texts = label.split()
    if not texts and (result := submitted(agent, dataset, seeds)):
        return result
    stored, settings = folder(label, dataset) / f"{len(seeds)}-seeds" / "result.json", parse_settings(texts)
    if not stored.exists():
        labels = settings.pop("labels", None)
        evaluate(
            agent, dataset, seeds=seeds, labels=labels, settings=settings, out=stored.parent, pictures=False
        )
    return json.loads(stored.read_text()) | {"agent": label}
