"""Runs one job in a process of its own, on one thread. Whatever happens to that process harms no other."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from af_bench.records.folders import RESULT_FILE
from af_bench.records.results import DECLARED, HIDDEN
from af_bench.running.processes import thread_limits
from af_datasets.generating.lifeline import lifeline

_TRIES = 2
_LOG_BYTES = 10_000
_SECONDS_PER_LOOK = 0.2


class Outcome(NamedTuple):
    result: dict[str, Any] | None
    log: str
    files: tuple[tuple[str, bytes], ...] = ()  # all else that the run wrote, each after its relative path


def run_isolated(job: dict[str, Any], stop: threading.Event | None = None) -> Outcome:
    """A process that was killed gets another try. One that failed by itself would only fail again."""
    for _ in range(_TRIES):
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output, lifeline() as line:
            folder = Path(scratch)
            status = _run(_command(job, folder, line), output, stop or threading.Event())
            output.seek(max(output.seek(0, os.SEEK_END) - _LOG_BYTES, 0))
            log = output.read().decode(errors="replace").rstrip()
            if status == 0 and (folder / RESULT_FILE).exists():
                return Outcome(json.loads((folder / RESULT_FILE).read_bytes()), log, _other_files(folder))
        if status >= 0:
            return Outcome(
                None, log if status and log else f"{log}\nIt ended without a result, with status {status}."
            )
    return Outcome(None, f"{log}\nKilled by signal {-status}, {_TRIES} times. Did it run out of memory?")


def _command(job: dict[str, Any], folder: Path, line: Path) -> list[str]:
    command = [sys.executable, "-m", "af_bench", "run", job["agent"], job["dataset"]]
    command += ["--json", "--no-pictures", f"--seeds={job['seed']}", f"--out={folder}", f"--lifeline={line}"]
    command += [_option(key) for key in ("adapt", *HIDDEN) if job[key]]
    with_values = "labels", "labels_in", "probes", "device", *DECLARED
    command += [f"{_option(key)}={job[key]}" for key in with_values if job[key] is not None]
    return command + [
        f"--set={key}={json.dumps(value, default=str)}" for key, value in job["settings"].items()
    ]


def _option(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _run(command: list[str], output: Any, stop: threading.Event) -> int:
    variables = os.environ | thread_limits(1)
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=output) as process:
        try:
            while not stop.is_set():
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(_SECONDS_PER_LOOK)
            raise InterruptedError("The sweep was stopped.")
        finally:
            process.kill()


def _other_files(folder: Path) -> tuple[tuple[str, bytes], ...]:
    paths = [
        path
        for path in folder.rglob("*")
        if path.is_file() and path not in (folder / RESULT_FILE, folder / ".lock")
    ]
    return tuple((path.relative_to(folder).as_posix(), path.read_bytes()) for path in paths)
