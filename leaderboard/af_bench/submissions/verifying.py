"""Replays entries. It runs none of their code."""

from contextlib import ExitStack

from af_bench.errors import RejectedError
from af_bench.evaluation.testbed import SimulatedTestbed, open_testbed
from af_bench.records import provenance
from af_bench.records.schema import RunRecord
from af_bench.records.traces import Trace
from af_bench.submissions.entries import Entry
from af_bench.submissions.replay import DivergedError, replay_seed
from af_bench.submissions.rules import require
from af_bench.submissions.verdicts import Verdict
from af_datasets.frames import Frames
from af_datasets.progress import progress

_NOT_CHEATING = (
    "Floating point differs between platforms, so this is no sign of cheating. "
    "Verify it on a machine like the one that it ran on."
)


class _DriftedError(Exception):
    """This platform cannot tell whether the run is right."""


class Verifier(ExitStack):
    """Keeps each dataset open for the next entry."""

    def __init__(self) -> None:
        super().__init__()
        self._testbeds: dict[str, SimulatedTestbed] = {}

    def verdict(self, entry: Entry, runs: list[RunRecord]) -> Verdict:
        notes, drifted = [], False
        for run in runs:
            try:
                drift = self._replay(entry, run)
            except RejectedError as error:
                return Verdict(status="rejected", notes=[f"{run.dataset}: {error}"])
            except _DriftedError as error:
                notes.append(f"{run.dataset}: {error} {_NOT_CHEATING}")
                drifted = True
                continue
            if drift:
                notes.append(
                    f"{run.dataset}: rounding made the replay drift by up to {drift:.1g}, harmlessly."
                )
            if (seeds := [seed.seed for seed in run.seeds]) != list(range(len(seeds))):
                notes.append(
                    f"{run.dataset}: the seeds {seeds} may be hand-picked. A submission counts from 0."
                )
        return Verdict(status="drifted" if drifted else "replayed", notes=notes)

    def _replay(self, entry: Entry, run: RunRecord) -> float:
        testbed, drifts = self._testbed(run.dataset), []
        _check_copy(testbed, run)
        with progress(f"Replaying {run.agent} on {run.dataset}", len(run.seeds)) as advance:
            for seed in run.seeds:
                try:
                    drifts.append(
                        replay_seed(testbed, seed, Trace.read(entry.traces_of(run) / f"{seed.seed}.npz"))
                    )
                except RejectedError as error:
                    excused = isinstance(error, DivergedError) and not _same_platform(run)
                    raise (_DriftedError if excused else RejectedError)(
                        f"Seed {seed.seed}: {error}"
                    ) from error
                advance(1)
        return max(drifts)

    def _testbed(self, dataset: str) -> SimulatedTestbed:
        if dataset not in self._testbeds:
            testbed = self.enter_context(open_testbed(dataset))
            assert isinstance(testbed, SimulatedTestbed)
            self._testbeds[dataset] = testbed
        return self._testbeds[dataset]


def _check_copy(testbed: SimulatedTestbed, run: RunRecord) -> None:
    """Frames may differ with the renderer. A replay needs only the states behind them."""
    rendered = isinstance(testbed.data.observations, Frames) and not testbed.task.portable
    same_content = rendered or run.dataset_sha256 == testbed.manifest.content_sha256
    if not same_content or run.ground_truth_sha256 != testbed.manifest.ground_truth_sha256:
        require(
            not testbed.task.portable and (run.dataset_origin == "pinned" or not _same_platform(run)),
            "Wrong dataset: its hashes are not those of this machine's copy.",
        )
        raise _DriftedError("The dataset comes out otherwise here than where it ran.")


def _same_platform(run: RunRecord) -> bool:
    here = provenance.versions()
    libraries = all(run.versions.get(name) == here[name] for name in ("gymnasium", "mujoco", "numpy"))
    return libraries and run.hardware == provenance.hardware()
