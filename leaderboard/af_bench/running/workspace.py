"""What agents keep while they train: curves, work that needs no label, and the baselines' snapshots."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import af_agents
from af_agents.training.context import TrainingOptions, resolve_device
from af_bench.evaluation.testbed import Testbed
from af_bench.records.curves import Curves
from af_bench.records.provenance import versions
from af_bench.running.assessment import Terms
from af_bench.running.label_free import done_once
from af_datasets.progress import progress
from af_datasets.types import Grounding


@dataclass(frozen=True)
class Workspace:
    device: str
    out: Path | None
    snapshots: Path | None = None
    encoders: Path | None = None
    label_free: Path | None = None

    @contextmanager
    def training(self, seed: int, grounding: Grounding) -> Iterator[TrainingOptions]:
        snapshots = self.snapshots and self.snapshots / str(seed)
        options = TrainingOptions(self.device, progress, snapshots=snapshots, encoders=self.encoders)
        folder = self.label_free and self.label_free / f"seed-{seed}"
        options = replace(options, once=partial(done_once, folder, grounding, options.seconds_saved))
        with ExitStack() as stack:
            if self.out:
                options = replace(options, record=stack.enter_context(Curves(self.out, seed)).record)
            with options.applied():
                yield options

    def drop_snapshots(self) -> None:
        """They outlast only a run that does not finish."""
        if self.snapshots:
            shutil.rmtree(self.snapshots, ignore_errors=True)


def device_for(agent: str, asked: str) -> str:
    """For anybody else's agent, `af_agents.device` resolves `auto`, since that takes torch."""
    if agent not in af_agents.agent_names():
        return asked
    if agent == "random":
        return "cpu"
    return resolve_device(asked)


def workspace(testbed: Testbed, terms: Terms, out: Path | None, fingerprint: str | None) -> Workspace:
    cache, traits, device = testbed.stored.store.cache, terms.traits, terms.conditions.device
    if fingerprint is None or not _can_write(cache):
        return Workspace(device, out)
    hidden = terms.conditions.hide_rewards, terms.conditions.hide_ids
    data = testbed.dataset_id, testbed.manifest.content_sha256, hidden
    shared = data, device, versions(), traits.source_sha256, fingerprint
    snapshots = cache / "snapshots" / _digest([shared, terms.stated(testbed), testbed.criteria.label_budget])
    return Workspace(
        device,
        out,
        snapshots if traits.name in af_agents.agent_names() else None,
        cache / "encoders" / _digest(shared),
        cache / "label-free" / _digest(shared),
    )


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, default=repr).encode()).hexdigest()[:16]
