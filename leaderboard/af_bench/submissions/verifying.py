"""Replays entries. It runs none of their code."""

import math
from contextlib import ExitStack

from af_bench.errors import BenchError, RejectedError
from af_bench.evaluation.testbed import SimulatedTestbed
from af_bench.metrics.reachability import is_handful
from af_bench.records import provenance
from af_bench.records.schema import RunRecord, SeedRecord
from af_bench.records.tracks import TRACKS
from af_bench.submissions.entries import Entry
from af_bench.submissions.rebuilding import trace_of
from af_bench.submissions.replay import DivergedError, replay_seed
from af_bench.submissions.rules import require
from af_bench.submissions.verdicts import Verdict
from af_datasets.frames import Frames
from af_datasets.loading.obtaining import Stored
from af_datasets.progress import progress
from af_datasets.storage.manifest import Manifest
from af_datasets.storage.store import LocalStore

_UNCHECKED = (
    "Floating point differs between platforms, so this is no sign of cheating, but its figures are "
    "unchecked. Verify it on a machine like the one that it ran on."
)


class _DriftedError(Exception):
    """This platform cannot tell whether the run is right."""


class Verifier(ExitStack):
    """Keeps each dataset open for the next entry."""

    def __init__(self) -> None:
        super().__init__()
        self._testbeds: dict[tuple[str, bool], SimulatedTestbed] = {}

    def verdict(self, entry: Entry, runs: list[RunRecord]) -> Verdict:
        if runs and entry.needs_archive():
            return Verdict(status="unchecked", notes=[_where_traces_are(entry)])
        notes, drifted = [], False
        for run in runs:
            subject = run.dataset
            if (labels := entry.varied_labels(run)) is not None:
                subject += f" with {labels} labels"
            try:
                remarks = self._remarks(entry, run)
            except RejectedError as error:
                return Verdict(status="rejected", notes=[f"{subject}: {error}"])
            except _DriftedError as error:
                remarks, drifted = [f"{error} {_UNCHECKED}"], True
            notes += [f"{subject}: {remark}" for remark in remarks]
        return Verdict(status="drifted" if drifted else "replayed", notes=notes)

    def _remarks(self, entry: Entry, run: RunRecord) -> list[str]:
        testbed, remarks = self.testbed(run), []
        same_copy = _is_same_copy(testbed, run)
        try:
            drift = self._replay(testbed, entry, run, same_copy)
        except _DriftedError:
            _check_possible(testbed, run)
            raise
        if drift:
            remarks.append(f"rounding made the replay drift by up to {drift:.1g}, harmlessly.")
        if not same_copy:
            remarks.append(
                "its dataset came out otherwise on its machine. Its episodes and edges replay from their "
                "traced states, its violation proxy is plausible on this machine's copy, and which of its "
                "edges are novel is as stated."
            )
        if run.labels_used > TRACKS[run.track].budgets * testbed.criteria.most_labels:
            remarks.append(
                f"its {run.labels_used:,.0f} labels are too many for so small a dataset to be action-free."
            )
        if run.seeds_missing:
            remarks.append(f"the seeds {run.seeds_missing} failed or never ran, and are not in its figures.")
        elif not entry.submission and (seeds := [seed.seed for seed in run.seeds]) != list(range(len(seeds))):
            remarks.append(f"the seeds {seeds} may be hand-picked. A submission counts from 0.")
        if run.precision_on_any_edges and any(_rests_on_handful(entry, run, seed) for seed in run.seeds):
            remarks.append("its precision rests on a handful of its graph's edges, so do not report it.")
        return remarks

    def _replay(self, testbed: SimulatedTestbed, entry: Entry, run: RunRecord, same_copy: bool) -> float:
        drifts = []
        with progress(f"Replaying {run.agent} on {run.dataset}", len(run.seeds)) as advance:
            for seed in run.seeds:
                try:
                    trace = trace_of(entry, run, seed.seed, testbed)
                    drifts.append(replay_seed(testbed, seed, trace, run.precision_on_any_edges, same_copy))
                except RejectedError as error:
                    excused = isinstance(error, DivergedError) and not (same_copy and _same_platform(run))
                    raise (_DriftedError if excused else RejectedError)(
                        f"Seed {seed.seed}: {error}"
                    ) from error
                advance(1)
        return max(drifts)

    def testbed(self, run: RunRecord) -> SimulatedTestbed:
        """A run on a download's stand-in is replayed there, even once the download has its ground truth."""
        beside = LocalStore(run.dataset).stand_in()
        on_stand_in = (
            beside.exists()
            and Manifest.read(beside.folder, run.dataset).ground_truth_sha256 == run.ground_truth_sha256
        )
        if (key := (run.dataset, on_stand_in)) not in self._testbeds:
            stored = Stored.at(beside) if on_stand_in else Stored.obtain(run.dataset).for_evaluation()
            self._testbeds[key] = self.enter_context(SimulatedTestbed(stored))
        return self._testbeds[key]


def verdict_on_error(error: Exception) -> Verdict:
    """Whatever goes wrong with one entry, the others are still checked."""
    if isinstance(error, RejectedError):
        return Verdict(status="rejected", notes=[str(error)])
    reason = str(error) if isinstance(error, BenchError) else f"{type(error).__name__}: {error}"
    return Verdict(status="unchecked", notes=[reason])


def _where_traces_are(entry: Entry) -> str:
    if entry.unpacked:
        return f"The archive lacks {len(entry.absent_traces())} of its traces, or holds them changed."
    place = f" at {entry.listing.archive}" if entry.listing and entry.listing.archive else ""
    return f"Its traces are in an archive{place}. Give that to afbench verify with --traces."


def _rests_on_handful(entry: Entry, run: RunRecord, seed: SeedRecord) -> bool:
    audited = len(entry.trace(run, seed.seed).edges)
    return audited > 0 and is_handful(audited, seed.diagnostics.get("edges") or math.inf)


def _check_possible(testbed: SimulatedTestbed, run: RunRecord) -> None:
    """Anybody can claim another platform, and no platform makes such a return."""
    highest = testbed.criteria.highest_return
    for seed in run.seeds:
        require(
            (seed.return_ or 0) <= highest + 1e-9,
            f"Impossible return: seed {seed.seed} states {seed.return_}, and {highest} is the most.",
        )


def _is_same_copy(testbed: SimulatedTestbed, run: RunRecord) -> bool:
    """Frames may differ with the renderer. A replay needs only the states behind them."""
    rendered = isinstance(testbed.data.observations, Frames) and not testbed.criteria.portable
    same_content = rendered or run.dataset_sha256 == testbed.manifest.content_sha256
    if same_content and run.ground_truth_sha256 == testbed.manifest.ground_truth_sha256:
        return True
    require(
        not testbed.criteria.portable and (run.dataset_origin == "pinned" or not _same_platform(run)),
        "Wrong dataset: its hashes are not those of this machine's copy.",
    )
    return False


def _same_platform(run: RunRecord) -> bool:
    """An earlier release's record says less of its hardware."""
    here = provenance.versions()
    libraries = all(run.versions.get(name) == here[name] for name in ("gymnasium", "mujoco", "numpy"))
    return libraries and run.hardware.items() <= provenance.hardware().items()
