"""What the baselines keep while they train: curves, snapshots to resume from, and shared encoders."""

import csv
import functools
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import af_agents
from af_agents.training.context import TrainingOptions, resolve_device
from af_bench.errors import BenchError
from af_bench.evaluation.testbed import Testbed
from af_bench.records.provenance import versions
from af_datasets.progress import progress

CURVES = "curves.csv"


@dataclass(frozen=True)
class Workspace:
    device: str
    curves: Path | None
    snapshots: Path | None
    encoders: Path | None

    def options(self, seed: int) -> TrainingOptions:
        def record(stage: str, step: int, loss: float) -> None:
            if self.curves:
                with self.curves.open("a", newline="", encoding="utf-8") as file:
                    header = [] if file.tell() else [("seed", "stage", "step", "loss")]
                    csv.writer(file).writerows([*header, (seed, stage, step, f"{loss:.6g}")])

        snapshots = self.snapshots and self.snapshots / str(seed)
        return TrainingOptions(self.device, progress, record, snapshots, self.encoders)


def device_for(agent: str, asked: str) -> str:
    if not isinstance(asked, str) or not re.fullmatch(r"auto|cpu|cuda(:\d+)?", asked):
        raise BenchError(f"The device must be auto, cpu, cuda or cuda:N, not {asked!r}.")
    if agent not in af_agents.agent_names():
        return asked
    if agent == "random":
        return "cpu"
    return resolve_device(asked)


@contextmanager
def workspace(
    testbed: Testbed, agent: str, run: object, device: str, out: Path | None
) -> Iterator[Workspace]:
    """`run` is all else that decides what is learned. Snapshots outlast only a run that does not finish."""
    curves, cache = out and out / CURVES, testbed.stored.store.cache
    if curves:
        curves.unlink(missing_ok=True)
    # Nothing tells when somebody else's code has changed, so only the built-in agents keep anything.
    if agent not in af_agents.agent_names() or not _can_write(cache):
        yield Workspace(device, curves, None, None)
        return
    shared = [testbed.manifest.content_sha256, testbed.data.frame_stack, device, versions(), _code_digest()]
    snapshots = cache / "snapshots" / _digest([shared, testbed.manifest.ground_truth_sha256, agent, run])
    yield Workspace(device, curves, snapshots, cache / "encoders" / _digest(shared))
    shutil.rmtree(snapshots, ignore_errors=True)


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, default=repr).encode()).hexdigest()[:16]


@functools.cache
def _code_digest() -> str:
    return _digest([path.read_bytes() for path in sorted(Path(af_agents.__file__).parent.rglob("*.py"))])
