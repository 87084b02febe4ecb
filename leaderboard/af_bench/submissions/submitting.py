"""Runs an agent on a suite, task by task, into a folder for the leaderboard."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from af_agents import agent_names
from af_bench.errors import BenchError
from af_bench.records import schema, traces
from af_bench.records.folders import RESULTS, disk_errors, folder_for, writable
from af_bench.records.results import Result, write_result
from af_bench.records.schema import Submission
from af_bench.running.harness import evaluate
from af_bench.running.recipe import Recipe, Traits
from af_bench.submissions.charging import charged
from af_bench.submissions.entries import Entry
from af_bench.submissions.names import folder_of, is_borrowed
from af_bench.submissions.reading import read_submission
from af_bench.submissions.rules import configuration
from af_bench.submissions.suites import (
    CURVE_SEEDS,
    MOST_PROBES,
    SUITES,
    curve_budgets,
    tasks_of,
    trace_folder,
)
from af_bench.submissions.verdicts import OUTDATED
from af_datasets.progress import say


@dataclass(frozen=True)
class Request:
    agent: str
    suite: str
    method: str
    description: str
    code: str | None
    labels: int | None
    probes: int | None
    settings: dict[str, Any]
    adapt: bool = False
    curve: bool = False


_Point = tuple[str, int | None]  # a dataset, and the labels if the run is one of a curve


def submit(request: Request, chosen: list[str] | None, device: str, root: Path, jobs: int = 1) -> Path:
    """Runs that the folder already holds are kept, so a second call goes on where the first stopped."""
    tasks, head = tasks_of(request.suite, chosen), _head(request)
    traits = Recipe(request.agent, request.settings).traits()
    wanted, name = _configuration(request, traits), folder_of(request.method)
    folder, work = root / request.suite / name, writable(RESULTS / "submitted" / name)
    writable(folder.parent)
    _refuse_outdated(folder)
    for point in _points(list(tasks), request.curve):
        dataset, labels = point
        out, fresh = folder_for(work, dataset, "" if labels is None else f"labels-{labels}"), {}
        if point in _results(folder, request.method, wanted):
            say(f"{dataset}{'' if labels is None else f' with {labels} labels'} is already in {folder}")
        else:
            result = evaluate(
                request.agent,
                dataset,
                seeds=range(tasks[dataset] if labels is None else CURVE_SEEDS),
                labels=request.labels if labels is None else labels,
                probes=request.probes,
                settings=request.settings,
                device=device,
                out=out,
                pictures=False,
                adapt=request.adapt,
                jobs=jobs,
            )
            offered = [seed["labels_offered"] for seed in result["seeds"]]
            fresh[point] = charged(result, offered, traits.uses_actions)
        # Other processes may be adding other tasks.
        with disk_errors(folder), FileLock(work / "lock"):
            results = fresh | (earlier := _results(folder, request.method, wanted))
            if point not in earlier:
                kept = folder / traces.FOLDER / trace_folder(*point)
                shutil.copytree(out / traces.FOLDER, kept, dirs_exist_ok=True)
            ordered = [own for own in _points(list(SUITES[request.suite]), curve=True) if own in results]
            parts = {
                "results": [results[own] for own in ordered if own[1] is None],
                "curve": [results[own] for own in ordered if own[1] is not None],
            }
            write_result(head | parts, folder / schema.FILE_NAME, indent=0)  # indents would add half again
    return folder


def _refuse_outdated(folder: Path) -> None:
    if (folder / schema.FILE_NAME).exists():
        earlier, stored = read_submission(folder / schema.FILE_NAME)
        if Entry(folder, earlier, earlier.results + earlier.curve, stored).is_outdated():
            raise BenchError(f"Cannot add to {folder}. {OUTDATED}")


def _points(datasets: list[str], curve: bool) -> list[_Point]:
    """The ranked runs come first."""
    others = [(dataset, labels) for dataset in datasets if curve for labels in curve_budgets(dataset)]
    return [*((dataset, None) for dataset in datasets), *others]


def _head(request: Request) -> Result:
    if request.code is None and request.agent not in agent_names():
        raise BenchError("A submission links to its code: add --code with an http or https address.")
    head = {"format_version": schema.FORMAT_VERSION}
    head |= {key: getattr(request, key) for key in ("method", "description", "code", "suite")}
    try:
        Submission.model_validate(head | {"results": []})
    except ValidationError as error:
        raise BenchError(f"The submission cannot take that {schema.explained(error)}") from error
    if not folder_of(request.method):
        raise BenchError("--name also names the folder, so it needs a letter or a digit.")
    if is_borrowed(request.method, request.agent):
        raise BenchError(
            f"{request.method!r} is the name of a built-in agent. Give yours another with --name."
        )
    return head


def _configuration(request: Request, traits: Traits) -> dict[str, Any]:
    probes = traits.probes_wanted if request.probes is None else request.probes
    if probes > MOST_PROBES:
        raise BenchError(f"A submission may have at most {MOST_PROBES} probes: lower --probes.")
    if request.curve and (request.labels is not None or traits.uses_actions):
        raise BenchError(
            "--curve varies the task's own budget, so it takes no --labels and no agent with actions."
        )
    return {
        "agent": request.agent,
        "settings": traits.settings,
        "labels_allowed": request.labels,
        "probes_allowed": probes,
    }


def _results(folder: Path, method: str, wanted: dict[str, Any]) -> dict[_Point, Result]:
    path = folder / schema.FILE_NAME
    if not path.exists():
        return {}
    earlier, stored = read_submission(path)
    if earlier.method != method or any(configuration(run) != wanted for run in earlier.results):
        raise BenchError(
            f"{folder} holds a submission with another name, agent or configuration. "
            "Give another --name, or delete that folder."
        )
    stated = json.loads(stored)
    ranked: dict[_Point, Result] = {(result["dataset"], None): result for result in stated["results"]}
    return ranked | {(point["dataset"], point["labels_allowed"]): point for point in stated.get("curve", [])}
