"""What agents keep while they train: curves and, for the baselines, snapshots and shared encoders."""

import functools
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import af_agents
from af_agents.training.context import TrainingOptions, resolve_device
from af_bench.errors import BenchError
from af_bench.evaluation.testbed import Testbed
from af_bench.records.curves import Curves
from af_bench.records.provenance import versions
from af_bench.running.assessment import Terms
from af_datasets.progress import progress


@dataclass(frozen=True)
class Workspace:
    device: str
    out: Path | None
    snapshots: Path | None
    encoders: Path | None

    @contextmanager
    def training(self, seed: int) -> Iterator[TrainingOptions]:
        snapshots = self.snapshots and self.snapshots / str(seed)
        options = TrainingOptions(self.device, progress, snapshots=snapshots, encoders=self.encoders)
        with ExitStack() as stack:
            if self.out:
                options = replace(options, record=stack.enter_context(Curves(self.out, seed)).record)
            with options.applied():
                yield options


def checked_device(asked: str) -> str:
    if not isinstance(asked, str) or not re.fullmatch(r"auto|cpu|cuda(:\d+)?", asked):
        raise BenchError(f"The device must be auto, cpu, cuda or cuda:N, not {asked!r}.")
    return asked


def device_for(agent: str, asked: str) -> str:
    """For anybody else's agent, `af_agents.device` resolves `auto`, since that takes torch."""
    checked_device(asked)
    if agent not in af_agents.agent_names():
        return asked
    if agent == "random":
        return "cpu"
    return resolve_device(asked)


@contextmanager
def workspace(testbed: Testbed, terms: Terms, out: Path | None) -> Iterator[Workspace]:
    """Snapshots outlast only a run that does not finish."""
    cache, device = testbed.stored.store.cache, terms.device
    # Nothing tells when somebody else's code has changed, so only the built-in agents keep anything.
    if terms.agent not in af_agents.agent_names() or not _can_write(cache):
        yield Workspace(device, out, None, None)
        return
    shared = [testbed.manifest.content_sha256, testbed.data.frame_stack, device, versions(), _code_digest()]
    snapshots = cache / "snapshots" / _digest([shared, terms.stated(testbed), testbed.criteria.label_budget])
    yield Workspace(device, out, snapshots, cache / "encoders" / _digest(shared))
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
