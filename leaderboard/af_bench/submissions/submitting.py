"""Runs an agent on a suite, task by task, into a folder for the leaderboard."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import ValidationError

from af_agents import agent_names
from af_bench.errors import BenchError
from af_bench.records import schema, traces
from af_bench.records.folders import RESULTS, disk_errors, folder_for, writable
from af_bench.records.results import DECLARED, Result, write_result
from af_bench.records.run_folder import new_shelf
from af_bench.records.schema import Submission
from af_bench.running.assessment import Terms
from af_bench.running.conditions import Conditions
from af_bench.running.recipe import Recipe
from af_bench.running.runner import Plan, Runner
from af_bench.submissions.charging import charged
from af_bench.submissions.coverage import Key, incompleteness, part_key, runs_left
from af_bench.submissions.entries import Entry
from af_bench.submissions.names import folder_of, is_borrowed
from af_bench.submissions.reading import read_submission
from af_bench.submissions.rules import configuration
from af_bench.submissions.verdicts import OUTDATED
from af_bench.suites import (
    MOST_PROBES,
    Part,
    budgets_of,
    curve_parts,
    parts_of,
    suite_runs,
    superseded,
    tasks_of,
    trace_folder,
)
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
    hide_rewards: bool = False
    hide_ids: bool = False
    outside_data: str | None = None
    online_steps: int | None = None

    def conditions(self, device: str) -> Conditions:
        names = vars(self).keys() & Conditions.__annotations__.keys()
        return Conditions(device=device, **{name: getattr(self, name) for name in names})


def submit(request: Request, chosen: list[str] | None, device: str, root: Path, jobs: int = 1) -> Path:
    """Runs that the folder already holds are kept, so a second call goes on where the first stopped."""
    tasks, head = tasks_of(request.suite, chosen), _head(request)
    if mark := superseded(request.suite):
        say(f"This entry is for {request.suite}{mark}. It is still verified and ranked.")
    with Runner(Recipe(request.agent, request.settings), request.conditions(device), jobs) as runner:
        _check_request(request, runner.terms)
        draft = _Draft(request, head, runner.terms, root)
        parts = [part for part in draft.parts(request.curve) if part.task in tasks]
        plans = {}

        def unfinished() -> Iterator[Plan]:
            for part in parts:
                if (part.dataset, part.labels) in draft.results():  # another process may have added it by now
                    budget = f" with {part.labels} labels" * bool(part.labels)
                    say(f"{part.dataset}{budget} is already in {draft.folder}")
                else:
                    plans[(plan := draft.plan(part)).out] = part
                    yield plan

        draft.say_what_is_left(parts, jobs)
        for plan, result in runner.results(unfinished()):
            draft.add(plans[plan.out], result)
            draft.say_what_is_left(parts, jobs)
    if lacking := incompleteness(read_submission(draft.folder / schema.FILE_NAME)[0]):
        say(f"{lacking} Run this command without --task to add them.")
        draft.say_what_is_left(draft.parts(curve=False), jobs)
    return draft.folder


class _Draft:
    """The folder of an entry, to which several processes may be adding."""

    def __init__(self, request: Request, head: Result, terms: Terms, root: Path) -> None:
        self._request, self._head, self._terms, name = request, head, terms, folder_of(request.method)
        self.folder, self._work = root / request.suite / name, writable(RESULTS / "submitted" / name)
        self._lock, self._path = FileLock(self._work / "lock"), self.folder / schema.FILE_NAME
        writable(self.folder.parent)
        with disk_errors(self.folder), self._lock:
            if self._path.exists():
                self._take_over()

    def parts(self, curve: bool) -> list[Part]:
        """The ranked runs come first."""
        each_budget = self._request.labels is None and not self._terms.traits.uses_actions
        curves = [part for task in tasks_of(self._request.suite) if curve for part in curve_parts(task)]
        return parts_of(suite_runs(self._request.suite), each_budget) + curves

    def plan(self, part: Part) -> Plan:
        labels = self._request.labels if part.labels is None else part.labels
        out = folder_for(self._work, part.dataset, "" if part.labels is None else f"labels-{part.labels}")
        return Plan(part.dataset, list(part.seeds), labels, out)

    def results(self) -> dict[Key, Result]:
        if not self._path.exists():
            return {}
        earlier, stored = read_submission(self._path)
        if self._differences(earlier):
            raise BenchError(
                f"Another command has put a different entry into {self.folder}, so this one stops."
            )
        stated = json.loads(stored)
        keys = [
            *map(part_key, earlier.results),
            *((run.dataset, run.labels_allowed) for run in earlier.curve),
        ]
        return dict(zip(keys, stated["results"] + stated.get("curve", []), strict=True))

    def add(self, part: Part, result: Result) -> None:
        offered, key = [seed["labels_offered"] for seed in result["seeds"]], (part.dataset, part.labels)
        with disk_errors(self.folder), self._lock:
            if key in (results := self.results()):
                return
            results[key] = charged(result, offered, self._terms.traits.uses_actions)
            kept = self.folder / traces.FOLDER / trace_folder(*key)
            shutil.copytree(Path(self.plan(part).out or "", traces.FOLDER), kept, dirs_exist_ok=True)
            ranked = self.parts(curve=False)
            groups = {"results": ranked, "curve": self.parts(curve=True)[len(ranked) :]}
            document = self._head | {
                name: [
                    results[own.dataset, own.labels] for own in group if (own.dataset, own.labels) in results
                ]
                for name, group in groups.items()
            }
            write_result(document, self._path, indent=0)  # indents would add half again

    def say_what_is_left(self, parts: list[Part], jobs: int) -> None:
        if message := runs_left(parts, self.results(), jobs):
            say(message)

    def _take_over(self) -> None:
        earlier, stored = read_submission(self._path)
        if Entry(self.folder, earlier, earlier.results + earlier.curve, stored).is_outdated():
            raise BenchError(f"Cannot add to {self.folder}. {OUTDATED}")
        differences = self._differences(earlier)
        # Another version of the source may have other defaults too.
        if differences & {"method", "agent"} or (differences and "source_sha256" not in differences):
            raise BenchError(
                f"{self.folder} holds a submission with another name, agent or configuration. "
                "Give another --name, or delete that folder."
            )
        if differences:
            shelf = new_shelf(self._work, "earlier")
            shutil.move(self.folder, writable(shelf) / self.folder.name)
            say(
                f"{self.folder} was not made by the agent's present source, so the entry starts again. "
                f"The earlier one is now in {shelf}"
            )
        elif earlier.results:
            write_result(json.loads(stored) | self._head, self._path, indent=0)

    def _differences(self, earlier: Submission) -> set[str]:
        wanted = self._terms.configuration()
        found = {
            key
            for run in earlier.results
            for key, value in configuration(run).items()
            if value != wanted[key]
        }
        # `fit` may declare more than the request does.
        found |= {key for key in DECLARED for run in earlier.results if wanted[key] and not getattr(run, key)}
        return found | ({"method"} if earlier.method != self._request.method else set())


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


def _check_request(request: Request, terms: Terms) -> None:
    if (terms.conditions.probes or 0) > MOST_PROBES:
        raise BenchError(f"A submission may have at most {MOST_PROBES} probes: lower --probes.")
    if request.curve and (request.labels is not None or terms.traits.uses_actions):
        raise BenchError(
            "--curve varies the task's own budget, so it takes no --labels and no agent with actions."
        )
    if request.labels and any(map(budgets_of, tasks_of(request.suite))):
        raise BenchError(
            f"{request.suite} has its own label budgets. Leave out --labels, or pass 0 for an agent that "
            "needs none."
        )
