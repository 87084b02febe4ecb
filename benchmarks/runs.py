"""Harness runs for the published tables. None is repeated: a baseline's submission serves where it has the
run, and the others are kept under results/published."""

import json
from functools import cache

from publishing import REPOSITORY

from af_bench import evaluate
from af_bench.cli.options import parse_settings
from af_bench.evaluation.testbed import open_testbed
from af_bench.metrics.measure import Evaluation, measure
from af_bench.records.folders import SUBMISSIONS, folder_for
from af_bench.records.results import summarise
from af_bench.records.traces import Trace, path_of
from af_bench.submissions.replay import audit_of
from af_bench.submissions.suites import short_name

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


@cache
def audited(agent: str, dataset: str) -> dict | None:
    """A submitted result with its edges tried again, since version 1 states nothing about the novel ones."""
    if not (result := submitted(agent, dataset)):
        return None
    (traces,) = (REPOSITORY / SUBMISSIONS).glob(f"*/{agent}/traces/{short_name(dataset)}")
    with open_testbed(dataset) as testbed:
        for seed in result["seeds"]:
            number, trace = seed["seed"], Trace.read(path_of(traces, seed["seed"]))
            if not len(trace.edges):
                continue
            audit = audit_of(testbed, number, trace)
            if audit.precision != seed["reachability_precision"]:
                raise RuntimeError(f"The edges of {agent} on {dataset} come out otherwise on this machine.")
            measured = measure(Evaluation(testbed, number, [], audit, seed["diagnostics"]))
            seed |= {key: measured[key] for key in ("novel_edge_precision", "novel_edge_share")}
    return result | summarise(result["seeds"])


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
