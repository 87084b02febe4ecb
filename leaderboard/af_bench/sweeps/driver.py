"""Runs what is left of a sweep, keeps each result as it comes, and joins the seeds."""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from af_bench.records import traces
from af_bench.records.folders import writable
from af_bench.records.results import Result, joined, write_result
from af_bench.sweeps.plan import Job
from af_bench.sweeps.worker import Outcome
from af_datasets.progress import say

Backend = Callable[[list[Job]], Iterator[tuple[Job, Outcome]]]


@dataclass(frozen=True)
class Report:
    results: list[Result]  # one for each agent and dataset whose seeds are all finished
    failures: list[str]


def sweep(jobs: list[Job], mine: list[Job], backend: Backend, out: Path) -> Report:
    """Run `mine`, which is all of `jobs` or one shard."""
    writable(out)
    left, failures = [job for job in mine if _finished(job, out) is None], []
    say(f"{len(mine) - len(left)} of {len(mine)} runs are already finished")
    for count, (job, outcome) in enumerate(backend(left) if left else (), start=1):
        file = job.file(out)
        log = writable(file.parent) / f"{file.stem}.log"
        if outcome.result is None:
            log.write_text(outcome.log + "\n", encoding="utf-8")
            failures.append(f"{job}: {outcome.log.splitlines()[-1]} (see {log})")
        else:
            for suffix, content in outcome.files:
                file.with_suffix(suffix).write_bytes(content)
            write_result(outcome.result, file)
            log.unlink(missing_ok=True)
        say(f"[{count}/{len(left)}] {'FAILED' if outcome.result is None else 'Finished'} {job}")

    results = []
    for (dataset, agent), group in groupby(jobs, lambda job: (job.dataset, job.agent)):
        seeds = list(group)
        parts = [part for job in seeds if (part := _finished(job, out))]
        whole = seeds[0].file(out).with_name("result.json")
        if len({part["dataset_sha256"] for part in parts}) > 1:
            failures.append(
                f"{agent} on {dataset}: its seeds ran on different copies. Give all machines one mirror."
            )
        elif len(parts) == len(seeds):
            results.append(joined(parts))
            _gather_traces(seeds, out, whole.with_name(traces.FOLDER))
            write_result(results[-1], whole)
    return Report(results, failures)


def _gather_traces(seeds: list[Job], out: Path, folder: Path) -> None:
    """Where `afbench verify` looks for them."""
    traces.remove_traces(folder)
    for job in seeds:
        if (trace := job.file(out).with_suffix(".npz")).exists():
            shutil.copyfile(trace, writable(folder) / f"{job.seed}.npz")


def _finished(job: Job, out: Path) -> Result | None:
    try:
        return json.loads(job.file(out).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
