"""Runs one job in a process of its own, on one thread. Whatever happens to that process harms no other."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS"), "1"
)
_TRIES = 2
_LOG_CHARACTERS = 10_000


class Outcome(NamedTuple):
    result: dict[str, Any] | None
    log: str
    files: tuple[tuple[str, bytes], ...] = ()  # the trace and the curves, each after its suffix


def run_isolated(job: dict[str, Any]) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        done = _run(job, folder)
        paths = [path for pattern in ("*.npz", "*.csv") for path in Path(folder).rglob(pattern)]
        files = tuple((path.suffix, path.read_bytes()) for path in paths)
    log = done.stderr[-_LOG_CHARACTERS:].rstrip()
    if done.returncode < 0:
        return Outcome(
            None, f"{log}\nKilled by signal {-done.returncode}, {_TRIES} times. Did it run out of memory?"
        )
    if done.returncode > 0:
        return Outcome(None, log or f"Exit status {done.returncode}")
    try:
        return Outcome(json.loads(done.stdout), log, files)
    except ValueError:
        return Outcome(None, f"{log}\nIt ended without a result.")


def _run(job: dict[str, Any], folder: str) -> subprocess.CompletedProcess[str]:
    """A process that was killed gets another try. One that failed by itself would only fail again."""
    command = [sys.executable, "-m", "af_bench", "run", job["agent"], job["dataset"], "--json"]
    command += ["--seeds", str(job["seed"]), "--out", folder, "--no-pictures"]
    command += [f"--{key}={job[key]}" for key in ("labels", "probes", "device") if job[key] is not None]
    command += [f"--set={key}={json.dumps(value, default=str)}" for key, value in job["settings"].items()]
    for _ in range(_TRIES):
        done = subprocess.run(
            command, env=os.environ | _ONE_THREAD, capture_output=True, text=True, errors="replace"
        )
        if done.returncode >= 0:
            break
    return done
