"""Runs one job in a process of its own, on one thread. Whatever happens to that process harms no other."""

import json
import os
import subprocess
import sys
from typing import Any, NamedTuple

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS"), "1"
)
_TRIES = 2
_LOG_CHARACTERS = 10_000


class Outcome(NamedTuple):
    result: dict[str, Any] | None
    log: str


def run_isolated(job: dict[str, Any]) -> Outcome:
    """A process that was killed gets another try. One that failed by itself would only fail again."""
    command = [sys.executable, "-m", "af_bench", "run", job["agent"], job["dataset"], "--json", "--no-files"]
    command += ["--seeds", str(job["seed"]), "--probes", str(job["probes"])]
    command += [] if job["labels"] is None else ["--labels", str(job["labels"])]
    command += [f"--set={key}={json.dumps(value, default=str)}" for key, value in job["settings"].items()]
    for _ in range(_TRIES):
        done = subprocess.run(
            command, env=os.environ | _ONE_THREAD, capture_output=True, text=True, errors="replace"
        )
        if done.returncode >= 0:
            break
    log = done.stderr[-_LOG_CHARACTERS:].rstrip()
    if done.returncode < 0:
        return Outcome(
            None, f"{log}\nKilled by signal {-done.returncode}, {_TRIES} times. Did it run out of memory?"
        )
    try:
        return Outcome(
            json.loads(done.stdout) if done.returncode == 0 else None, log or f"Exit status {done.returncode}"
        )
    except ValueError:
        return Outcome(None, f"{log}\nIt ended without a result.")
