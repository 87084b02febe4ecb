"""Runs what is left of a sweep, keeps each result as it comes, and joins the seeds."""

import json
import shutil
import tempfile
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from filelock import FileLock

from af_bench.records import curves, traces
from af_bench.records.folders import RESULT_FILE, disk_errors, writable
from af_bench.records.results import Result, joined, write_result
from af_bench.records.run_folder import set_aside_unless_among
from af_bench.sweeps.plan import Job
from af_bench.sweeps.worker import Outcome
from af_datasets.progress import say
from af_datasets.types import atomic_write

Backend = Callable[[list[Job]], Generator[tuple[Job, Outcome], None, None]]


@dataclass(frozen=True)
class Report:
    results: list[tuple[str, Result]]  # by name, for each configuration and dataset whose seeds are finished
    failures: list[str]


def sweep(jobs: list[Job], mine: list[Job], backend: Backend, out: Path) -> Report:
    """Run `mine`, which is all of `jobs` or one shard."""
    writable(out)
    left, failures = [job for job in mine if _finished(job, out) is None], []
    say(f"{len(mine) - len(left)} of {len(mine)} runs are already finished")
    with disk_errors(out):
        with closing(backend(left)) as outcomes:
            for count, (job, outcome) in enumerate(outcomes if left else (), start=1):
                failure = _keep(job, outcome, job.file(out))
                failures += [f"{job}: {failure}"] if failure else []
                say(f"[{count}/{len(left)}] {'FAILED' if failure else 'Finished'} {job}")

        results = []
        for (dataset, name), group in groupby(jobs, lambda job: (job.dataset, job.name)):
            seeds = list(group)
            parts = [part for job in seeds if (part := _finished(job, out))]
            if len({(part["dataset_sha256"], part["ground_truth_sha256"]) for part in parts}) > 1:
                failures.append(
                    f"{name} on {dataset}: its seeds ran on different copies. Give all machines one mirror."
                )
            elif len(parts) == len(seeds):
                results.append((name, joined(parts)))
                _publish(results[-1][1], seeds, out)
    return Report(results, failures)


def _keep(job: Job, outcome: Outcome, file: Path) -> str | None:
    """Why it failed, if it did. The result comes last, since it is what marks a job as finished."""
    log = writable(file.parent) / f"{file.stem}.log"
    if outcome.result is None:
        log.write_text(outcome.log + "\n", encoding="utf-8")
        return f"{outcome.log.splitlines()[-1]} (see {log})"
    ran_on = outcome.result["dataset_sha256"], outcome.result["ground_truth_sha256"]
    if job.copy_hashes and ran_on != job.copy_hashes[:2]:
        return "it ran on another copy of the dataset than this machine has. Delete the older one."
    if outcome.result["source_sha256"] != job.source_sha256:
        return "it ran on another version of the agent's source than this machine had when the sweep began."
    beside = {f"{traces.FOLDER}/{job.seed}.npz": ".npz", curves.FILE_NAME: ".csv"}
    for name, content in outcome.files:
        path = file.with_suffix(beside[name]) if name in beside else file.with_suffix("") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as kept:
            kept.write(content)
    write_result(outcome.result, file)
    log.unlink(missing_ok=True)
    for line in outcome.log.splitlines():
        if line.startswith("afbench: warning:"):
            say(line)
    return None


def _publish(result: Result, seeds: list[Job], out: Path) -> None:
    """Where `afbench verify` looks. What it replaces is not lost, since each seed's own files stay."""
    folder = seeds[0].file(out).parent
    with FileLock(folder / ".lock"), tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        draft = Path(scratch)
        for job in seeds:
            if (trace := job.file(out).with_suffix(".npz")).exists():
                shutil.copyfile(trace, traces.path_of(draft, job.seed))
                (folder / traces.FOLDER).mkdir(exist_ok=True)
        write_result(result, draft / "result")
        set_aside_unless_among(folder, list(folder.glob("seed-*.json")))
        for old in (folder / RESULT_FILE, *traces.files_in(folder / traces.FOLDER)):
            old.unlink(missing_ok=True)
        for trace in traces.files_in(draft):
            trace.replace(folder / traces.FOLDER / trace.name)
        (draft / "result").replace(folder / RESULT_FILE)


def _finished(job: Job, out: Path) -> Result | None:
    try:
        return json.loads(job.file(out).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
