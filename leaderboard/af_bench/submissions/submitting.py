"""Runs an agent on a suite, task by task, into a folder for the leaderboard."""

import json
import re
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
from af_bench.submissions.rules import configuration
from af_bench.submissions.showing import charged
from af_bench.submissions.suites import MOST_PROBES, SUITES, short_name, tasks_of
from af_datasets.progress import say
from af_datasets.tasks import find_task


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


def submit(request: Request, chosen: list[str] | None, device: str, root: Path, jobs: int = 1) -> Path:
    """Tasks that the folder already holds are kept, so a second call goes on where the first stopped."""
    tasks, head = tasks_of(request.suite, chosen), _head(request)
    traits = Recipe(request.agent, request.settings).traits()
    wanted = _configuration(request, traits)
    name = re.sub(r"[^a-z0-9]+", "-", request.method.lower()).strip("-")
    if not name:
        raise BenchError("--name also names the folder, so it needs a Latin letter or a digit.")
    folder, work = root / request.suite / name, writable(RESULTS / "submitted" / name)
    writable(folder.parent)
    for dataset, seeds in tasks.items():
        out, fresh = folder_for(work, dataset), {}
        if dataset in _results(folder, request.method, wanted):
            say(f"{dataset} is already in {folder}")
        else:
            result = evaluate(
                request.agent,
                dataset,
                seeds=range(seeds),
                labels=request.labels,
                probes=request.probes,
                settings=request.settings,
                device=device,
                out=out,
                pictures=False,
                adapt=request.adapt,
                jobs=jobs,
            )
            fresh[dataset] = charged(result, find_task(dataset), traits.uses_actions)
        # Other processes may be adding other tasks.
        with disk_errors(folder), FileLock(work / "lock"):
            results = fresh | (earlier := _results(folder, request.method, wanted))
            if dataset not in earlier:
                shutil.copytree(
                    out / traces.FOLDER, folder / traces.FOLDER / short_name(dataset), dirs_exist_ok=True
                )
            ordered = [results[task] for task in SUITES[request.suite] if task in results]
            write_result(head | {"results": ordered}, folder / schema.FILE_NAME)
    return folder


def _head(request: Request) -> Result:
    if request.code is None and request.agent not in agent_names():
        raise BenchError("A submission links to its code: add --code with an http or https address.")
    head = {"format_version": schema.FORMAT_VERSION}
    head |= {key: getattr(request, key) for key in ("method", "description", "code", "suite")}
    try:
        Submission.model_validate(head | {"results": []})
    except ValidationError as error:
        raise BenchError(f"The submission cannot take that {schema.explained(error)}") from error
    return head


def _configuration(request: Request, traits: Traits) -> dict[str, Any]:
    probes = traits.probes_wanted if request.probes is None else request.probes
    if probes > MOST_PROBES:
        raise BenchError(f"A submission may have at most {MOST_PROBES} probes: lower --probes.")
    return {
        "agent": request.agent,
        "settings": traits.settings,
        "labels_allowed": request.labels,
        "probes_allowed": probes,
    }


def _results(folder: Path, method: str, wanted: dict[str, Any]) -> dict[str, Result]:
    path = folder / schema.FILE_NAME
    if not path.exists():
        return {}
    earlier, stored = schema.read(Submission, path)
    if earlier.method != method or any(configuration(run) != wanted for run in earlier.results):
        raise BenchError(
            f"{folder} holds a submission with another name, agent or configuration. "
            "Give another --name, or delete that folder."
        )
    return {result["dataset"]: result for result in json.loads(stored)["results"]}
