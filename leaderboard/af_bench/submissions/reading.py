"""Reads a result or a submission, and upgrades one of an earlier release to today's form.

The upgrades of traces and verdicts are beside their own readers, and are named `_upgraded`.
"""

from pathlib import Path

from af_agents.registry import built_in_name
from af_agents.upgrades import without_deleted
from af_bench.records import schema
from af_bench.records.schema import RunRecord, SeedRecord, Submission
from af_bench.submissions.charging import charged
from af_bench.submissions.names import is_borrowed
from af_datasets import catalog
from af_datasets.tasks.lookup import find_task

_CONTINUOUS_IN_FORMAT_2 = {
    *("point-maze", "point-maze-thin", "momentum-maze", "decoy-maze", "decoys", "grounding", "patchwork"),
    *("hopper", "half-cheetah", "walker2d", "reacher", "pusher"),
}


def read_result(path: Path) -> tuple[RunRecord, bytes]:
    run, stored = schema.read(RunRecord, path)
    return _upgraded_result(run), stored


def read_submission(path: Path) -> tuple[Submission, bytes]:
    submission, stored = schema.read(Submission, path)
    return _upgraded_submission(submission), stored


def _upgraded_result(run: RunRecord) -> RunRecord:
    if built_in_name(run.agent):
        run = run.model_copy(update={"settings": without_deleted(run.settings)})
    if run.format_version == schema.FORMAT_VERSION:
        return run
    # In format 1, one object played all of a seed's episodes, as it does today with --adapt.
    is_first = run.format_version == 1
    seeds = [
        seed.model_copy(update={"adapts": True}) if is_first or _had_corrector(run, seed) else seed
        for seed in run.seeds
    ]
    adapts = True if seeds != run.seeds or is_first else run.adapts
    changes = {"seeds": seeds, "adapts": adapts, "precision_on_any_edges": is_first, "budget_unscaled": True}
    return run.model_copy(update=changes | {"format_version": schema.FORMAT_VERSION})


def _had_corrector(run: RunRecord, seed: SeedRecord) -> bool:
    """Format 2 did not mark the Corrector, which baselines had by default on continuous actions."""
    is_on = {"correction", "inverse_steps"} <= run.settings.keys() and run.settings["correction"] != 0
    plans_on_graph = seed.diagnostics.get("network_planner") == 0
    world = run.dataset.removeprefix("af/").partition("/")[0] if run.dataset.startswith("af/") else None
    return is_on and not plans_on_graph and str(world).removesuffix("-pixels") in _CONTINUOUS_IN_FORMAT_2


def _upgraded_submission(submission: Submission) -> Submission:
    """Format 1 counted only the labels that were read, and allowed a built-in agent's name."""

    def upgraded(run: RunRecord) -> RunRecord:
        return _upgraded_result(_with_all_labels(run) if run.format_version == 1 else run)

    versions = {run.format_version for run in submission.results + submission.curve}
    outdated = 1 in versions | {submission.format_version}
    method, results = submission.method, list(map(upgraded, submission.results))
    if outdated and results and is_borrowed(method, results[0].agent):
        method += f" ({results[0].agent})"
    changes = {"method": method, "results": results, "curve": list(map(upgraded, submission.curve))}
    return submission.model_copy(
        update=changes | {"outdated": outdated, "format_version": schema.FORMAT_VERSION}
    )


def _with_all_labels(run: RunRecord) -> RunRecord:
    if run.dataset not in catalog():  # the rules reject it
        return run
    offered = find_task(run.dataset).label_budget if run.labels_allowed is None else run.labels_allowed
    result = charged(run.model_dump(exclude_unset=True), [offered] * len(run.seeds), uses_actions=False)
    return RunRecord.model_validate(result, strict=False)
