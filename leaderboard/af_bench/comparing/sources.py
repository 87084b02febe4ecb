"""Finds the runs that `afbench compare` is asked for. It reads their figures, and verifies nothing."""

import difflib
import json
import re
from dataclasses import replace
from pathlib import Path

from af_agents import agent_names
from af_bench.comparing.methods import Method, Run, pooled, runs_of
from af_bench.errors import BenchError
from af_bench.records import schema
from af_bench.records.folders import RESULT_FILE
from af_bench.submissions.reading import read_result, read_submission
from af_bench.suites import SUITES, suite_tasks
from af_datasets.progress import say
from af_datasets.text import natural

BASELINES_FILE = Path(__file__).with_name("baselines.jsonl")  # benchmarks/baselines/publish.py writes it


def gather(sources: list[str], suite: str | None) -> tuple[list[Method], list[str], str | None]:
    """The methods, the tasks to compare them on, and the suite that those make up."""
    shipped = [Run(**json.loads(line)) for line in BASELINES_FILE.read_text(encoding="utf-8").splitlines()]
    found = {
        source: [run for run in shipped if run.name == source] if source in agent_names() else _read(source)
        for source in sources
    } or {"The leaderboard": shipped}
    own = [run.task for source in sources if source not in agent_names() for run in found[source]]
    if suite is None and not own:
        suite = max(SUITES, key=lambda name: sum(_touches(runs, name) for runs in found.values()))
    ranked = [dataset for tasks in SUITES.values() for dataset in tasks]
    tasks = (
        suite_tasks(suite) if suite else sorted(set(own), key=lambda own: ([*ranked, own].index(own), own))
    )
    for source, runs in found.items():
        if not any(run.task in tasks for run in runs):
            entered = ", ".join(name for name in SUITES if _touches(runs, name))
            raise BenchError(
                f"{source} has no figures for {f'the suite {suite}' if suite else ', '.join(tasks)}. "
                + f"It has some for: {entered}. " * bool(entered)
                + "Make them with afbench run, and name that folder."
            )
    methods = pooled([run for runs in found.values() for run in runs if run.task in tasks])
    whole = [name for name, members in SUITES.items() if list(members) == tasks]
    return methods, tasks, whole[0] if whole else None


def _touches(runs: list[Run], suite: str) -> bool:
    return any(run.task in SUITES[suite] for run in runs)


def _read(source: str) -> list[Run]:
    runs = []
    for path in _files(source):
        if path.name == schema.FILE_NAME:
            own = runs_of(read_submission(path)[0])
        else:
            record, _ = read_result(path)
            own = [Run.of(record)]
            if record.seeds_missing:
                say(f"{path} lacks the seeds {record.seeds_missing}, which failed or never ran.")
        runs += [replace(run, source=source, path=str(path)) for run in own]
    return runs


def _files(source: str) -> list[Path]:
    root = Path(source)
    if root.is_file():
        return [root]
    if not root.is_dir():
        guesses = "".join(
            f" Did you mean {name}?" for name in difflib.get_close_matches(source, agent_names(), 1)
        )
        raise BenchError(f"{source!r} is neither a file, a folder nor a built-in agent.{guesses}")

    def current(pattern: str) -> list[Path]:
        """A run's folder keeps the results that it replaced."""
        return [
            path
            for path in root.rglob(pattern)
            if not re.search(r"(^|/)(earlier|unfinished)/[0-9]+/", path.relative_to(root).as_posix())
        ]

    files = current(RESULT_FILE) + current(schema.FILE_NAME)
    for folder in sorted({path.parent for path in current("seed-*.json")} - {path.parent for path in files}):
        say(f"Left out {folder}, whose sweep has not finished all its seeds.")
    if not files:
        raise BenchError(f"There is no {RESULT_FILE} or {schema.FILE_NAME} in or under {root}.")
    return sorted(files, key=lambda path: [natural(part) for part in path.parts])
