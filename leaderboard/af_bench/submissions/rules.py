"""What must hold of a record before any replay: its seeds, its dataset, its budgets and its arithmetic."""

import reprlib
from pathlib import Path
from typing import Any

import numpy as np

from af_agents import agent_names
from af_agents.registry import SEE_ACTIONS, built_in_name
from af_bench.errors import RejectedError
from af_bench.metrics.measure import METRICS
from af_bench.records.results import HIDDEN, LOOKS, summarise
from af_bench.records.schema import RunRecord, Submission
from af_bench.records.tracks import RANKED_APART, TRACKS, had_every_action
from af_bench.submissions.coverage import part_key, wanted_parts
from af_bench.submissions.names import is_borrowed
from af_bench.suites import MOST_PROBES, SUITES, Part, budgets_of, curve_parts, task_of
from af_datasets.tasks.criteria import Criteria
from af_datasets.tasks.lookup import find_task
from af_datasets.tasks.pins import origin_of

LARGEST_SUBMISSION_BYTES = 50_000_000


def require(condition: object, reason: str) -> None:
    if not condition:
        raise RejectedError(reason)


def agree(stated: Any, true: Any, tolerance: float = 1e-9) -> bool:
    if stated is None or true is None:
        return stated is None and true is None
    return bool(np.allclose(stated, true, rtol=tolerance, atol=tolerance))


def check_submission(submission: Submission, folder: Path) -> None:
    require(submission.suite in SUITES, f"There is no suite {submission.suite!r}.")
    require(submission.results, "It holds no result.")
    first, parts = submission.results[0], wanted_parts(submission)
    require(submission.code or first.agent in agent_names(), "It has no link to its code.")
    require(
        not is_borrowed(submission.method, first.agent),
        f"Wrong name: {submission.method!r} is a built-in agent's, and this entry is {first.agent}.",
    )
    keys = list(map(part_key, submission.results))
    for run, key in zip(submission.results, keys, strict=True):
        require(
            any(dataset == run.dataset for dataset, _ in parts),
            f"Wrong dataset: {run.dataset} is not in the suite {submission.suite}.",
        )
        _check_budget(run)
        require(keys.count(key) == 1, f"It holds more than one result for {run.dataset} at one budget.")
        require(
            key in parts and configuration(run) == configuration(first),
            f"One configuration must serve all tasks, and {run.dataset} has another than {first.dataset}.",
        )
        _check_terms(run, parts[key])
    _check_curve(submission)
    paths = list(folder.rglob("*"))
    require(not any(path.is_symlink() for path in paths), "It holds a symbolic link.")
    size = sum(path.stat().st_size for path in paths)
    require(size <= LARGEST_SUBMISSION_BYTES, f"It is larger than {LARGEST_SUBMISSION_BYTES:,} bytes.")


def _check_budget(run: RunRecord) -> None:
    budgets = budgets_of(task_of(run.dataset))
    require(
        not budgets or run.labels_allowed in (0, *budgets) or had_every_action(run.model_dump()),
        f"Wrong budget: {run.dataset} is run with {budgets} labels, or with none, or with every action.",
    )


def _check_terms(run: RunRecord, part: Part) -> None:
    seeds, wanted, task = [seed.seed for seed in run.seeds], list(part.seeds), find_task(part.task)
    require(
        seeds == wanted,
        f"Missing or hand-picked seeds: {run.dataset} takes {wanted}, not {reprlib.repr(seeds)}.",
    )
    require(
        run.probes_allowed <= MOST_PROBES,
        f"Budget exceeded: {run.probes_allowed} probes on {run.dataset}, over {MOST_PROBES}.",
    )
    require(
        run.labels_in == task.labels_in,
        f"Wrong labels: those of {run.dataset} are in {task.labels_in}, and not in {run.labels_in}.",
    )
    offered = task.label_budget if run.labels_allowed is None else run.labels_allowed
    require(
        all(seed.labels_used >= offered for seed in run.seeds),
        f"A submission counts every label that it was offered, and on {run.dataset} that is {offered}.",
    )


def _check_curve(submission: Submission) -> None:
    results = {run.dataset: run for run in submission.results}
    points = {(run.dataset, run.labels_allowed) for run in submission.curve}
    require(len(points) == len(submission.curve), "Its curve holds a point twice.")
    for run in submission.curve:
        require(run.dataset in results, f"Its curve has a point on {run.dataset}, where it has no result.")
        result, budgets = (
            results[run.dataset],
            {part.labels: part for part in curve_parts(task_of(run.dataset))},
        )
        require(
            run.labels_allowed in budgets,
            f"A curve on {run.dataset} has its points at {tuple(budgets)} labels.",
        )
        require(
            configuration(run) | {"labels_allowed": None} == configuration(result),
            f"One configuration must serve a curve, at the task's own budget too, and {run.dataset} has two.",
        )
        require(
            not any(getattr(run, key) and not getattr(result, key) for key in RANKED_APART),
            f"Its curve on {run.dataset} takes side information that its result does not.",
        )
        _check_terms(run, budgets[run.labels_allowed])


def configuration(run: RunRecord) -> dict[str, Any]:
    """What all of an entry's results share. A suite's own budgets count as none given."""
    shared = {"agent", "settings", "source_sha256", "probes_allowed", "adapt_allowed", *HIDDEN}
    return run.model_dump(include=shared) | {
        "labels_allowed": None if part_key(run)[1] else run.labels_allowed
    }


def check_traced_seeds(run: RunRecord, stems: list[str], traces: Path) -> None:
    seeds, traced = [seed.seed for seed in run.seeds], sorted(stems)
    require(
        len(set(seeds)) == len(seeds) and sorted(map(str, seeds)) == traced,
        f"Missing or hand-picked seeds: the result lists {seeds}, and {traces} has traces of {traced}.",
    )


def check_run(run: RunRecord, task: Criteria) -> None:
    require(
        run.episodes_per_seed == task.evaluation_episodes,
        f"The task takes {task.evaluation_episodes} episodes a seed, not {run.episodes_per_seed}.",
    )
    _check_dataset(run, task)
    _check_built_in(run)
    _check_budgets(run, task)
    _check_arithmetic(run, task)


def _check_dataset(run: RunRecord, task: Criteria) -> None:
    origin = origin_of(run.dataset, run.dataset_sha256, run.ground_truth_sha256)
    require(
        origin == run.dataset_origin,
        f"Wrong dataset: it is marked {run.dataset_origin}, and by its hashes it is {origin}.",
    )
    require(
        origin != "local-regeneration" or not task.portable,
        "Wrong dataset: its hashes are not the catalog's, and this task has the same bits on every platform.",
    )


def _check_built_in(run: RunRecord) -> None:
    """What a built-in agent takes is known, whatever its record says."""
    if (name := built_in_name(run.agent)) is None:
        return
    require(
        name not in SEE_ACTIONS or TRACKS[run.track].has_all_actions,
        f"Wrong track: {name} sees actions, so it is not on the {run.track} track.",
    )
    require(
        run.controller_used or run.settings.get("actuator") != "controller",
        f"Edited figure: {name} is set to use the controller, and the record says it did not.",
    )
    require(
        run.probes_used or not (name == "afscq-probed" and run.probes_allowed),
        f"Edited figure: {name} spends probes, and the record says it did not.",
    )


def _check_budgets(run: RunRecord, task: Criteria) -> None:
    labels, probes = (max(getattr(seed, key) for seed in run.seeds) for key in ("labels_used", "probes_used"))
    allowed = TRACKS[run.track].budgets * task.most_labels
    require(
        labels <= allowed,
        f"Budget exceeded: {labels:,.0f} labels, where the {run.track} track allows {allowed:.0f}.",
    )
    require(
        run.labels_allowed is None or labels <= run.labels_allowed,
        f"Budget exceeded: {labels:,.0f} labels were used, of {run.labels_allowed} allowed.",
    )
    require(
        probes <= run.probes_allowed,
        f"Budget exceeded: {probes:,.0f} probes were used, of {run.probes_allowed} allowed.",
    )


def _check_arithmetic(run: RunRecord, task: Criteria) -> None:
    stated = run.model_dump()
    true = summarise(stated["seeds"])
    for key in METRICS:
        require(
            agree(stated[key], true[key]),
            f"Edited figure: {key} is {stated[key]}, and the mean over its seeds is {true[key]}.",
        )
        require(
            agree(run.intervals.get(key), true["intervals"][key]),
            f"Edited figure: the interval of {key} does not follow from its seeds.",
        )
    for key in ("controller_used", "adapts"):
        require(
            stated[key] == any(seed[key] for seed in stated["seeds"]),
            f"Edited figure: {key} does not follow from its seeds.",
        )
    for key in LOOKS:
        require(
            stated[key] == sum(seed[key] for seed in stated["seeds"]),
            f"Edited figure: {key} does not follow from its seeds.",
        )
    for seed in run.seeds:
        require(
            seed.return_ is not None and agree(seed.score, task.score(seed.return_)),
            f"Edited figure: the score of seed {seed.seed} does not follow from its return.",
        )
