"""Replays entries. It runs none of their code."""

from contextlib import ExitStack

from af_bench import machine
from af_bench.arena import Arena, open_venue
from af_bench.errors import RejectedError
from af_bench.submissions.entries import Entry
from af_bench.submissions.records import RunRecord
from af_bench.submissions.replay import DivergedError, replay_seed
from af_bench.submissions.rules import require
from af_bench.submissions.verdicts import Verdict
from af_bench.traces import Trace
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
        self._arenas: dict[str, Arena] = {}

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
        arena, drifts = self._arena(run.dataset), []
        _check_copy(arena, run)
        with progress(f"Replaying {run.agent} on {run.dataset}", len(run.seeds)) as advance:
            for seed in run.seeds:
                try:
                    drifts.append(
                        replay_seed(arena, seed, Trace.read(entry.traces_of(run) / f"{seed.seed}.npz"))
                    )
                except RejectedError as error:
                    excused = isinstance(error, DivergedError) and not _same_platform(run)
                    raise (_DriftedError if excused else RejectedError)(
                        f"Seed {seed.seed}: {error}"
                    ) from error
                advance(1)
        return max(drifts)

    def _arena(self, dataset: str) -> Arena:
        if dataset not in self._arenas:
            arena = self.enter_context(open_venue(dataset))
            assert isinstance(arena, Arena)
            self._arenas[dataset] = arena
        return self._arenas[dataset]


def _check_copy(arena: Arena, run: RunRecord) -> None:
    """Frames may differ with the renderer. A replay needs only the states behind them."""
    rendered = isinstance(arena.data.observations, Frames) and not arena.task.portable
    same_content = rendered or run.dataset_sha256 == arena.manifest.content_sha256
    if not same_content or run.ground_truth_sha256 != arena.manifest.ground_truth_sha256:
        require(
            not arena.task.portable and (run.dataset_origin == "pinned" or not _same_platform(run)),
            "Wrong dataset: its hashes are not those of this machine's copy.",
        )
        raise _DriftedError("The dataset comes out otherwise here than where it ran.")


def _same_platform(run: RunRecord) -> bool:
    here = machine.versions()
    libraries = all(run.versions.get(name) == here[name] for name in ("gymnasium", "mujoco", "numpy"))
    return libraries and run.hardware == machine.hardware()
