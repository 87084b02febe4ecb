"""A folder to be checked: a submission, or the output of `afbench run`."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from af_bench.errors import BenchError, RejectedError
from af_bench.records import schema, traces
from af_bench.records.folders import RESULT_FILE
from af_bench.records.schema import RunRecord, Submission
from af_bench.submissions.archives import ACTIONS_FOLDER, LISTING_FILE, Listing
from af_bench.submissions.coverage import part_key
from af_bench.submissions.reading import read_result, read_submission
from af_bench.submissions.rules import check_run, check_submission, check_traced_seeds, require
from af_bench.suites import SUITES, suite_runs, trace_folder
from af_datasets import catalog
from af_datasets.loading.obtaining import Stored
from af_datasets.storage.manifest import file_sha256
from af_datasets.storage.store import LocalStore, is_dataset_id
from af_datasets.tasks.criteria import Criteria
from af_datasets.tasks.lookup import find_task


@dataclass(frozen=True)
class Entry:
    folder: Path
    submission: Submission | None
    runs: list[RunRecord]  # with those of a label curve
    stored: bytes  # its record, as it was read
    unpacked: Path | None = None  # the folder of an archive's traces, each named by its hash

    @classmethod
    def read(cls, folder: Path) -> "Entry":
        """Raises RejectedError if a rule is broken, and BenchError if this machine could not replay it."""
        if os.path.lexists(folder / schema.FILE_NAME):
            submission, stored = read_submission(folder / schema.FILE_NAME)
            check_submission(submission, folder)
            entry = cls(folder, submission, submission.results + submission.curve, stored)
        else:
            run, stored = read_result(folder / RESULT_FILE)
            entry = cls(folder, None, [run], stored)
        for run in entry.runs:
            try:
                criteria = _criteria_of(run)
                check_run(run, criteria)
                if not (entry.submission or (folder / traces.FOLDER).is_dir()):
                    raise BenchError(
                        f"There are no traces beside {folder / RESULT_FILE}, so nothing can be replayed."
                    )
                entry._check_traces(run)
            except RejectedError as error:
                raise RejectedError(f"{run.dataset}: {error}") from error
        return entry

    @cached_property
    def listing(self) -> Listing | None:
        """Of a submission that has been packed."""
        path = self.folder / LISTING_FILE
        return schema.read(Listing, path)[0] if self.submission and path.exists() else None

    def is_outdated(self) -> bool:
        """Whether it is a submission with any part in format 1. This reads all the traces at hand."""
        files = filter(Path.is_file, map(self.trace_file, self.trace_names()))
        return self.submission is not None and (
            self.submission.outdated or any(traces.Trace.read(path).is_outdated for path in files)
        )

    def trace(self, run: RunRecord, seed: int) -> traces.Trace:
        return traces.Trace.read(self.trace_file(self.trace_name(run, seed)))

    def trace_names(self) -> list[str]:
        """Their paths in its folder."""
        return [self.trace_name(run, seed.seed) for run in self.runs for seed in run.seeds]

    def trace_file(self, name: str) -> Path:
        own = self.folder / name
        return self.unpacked / self._listed[name] if self.unpacked and not own.exists() else own

    def trace_hashes(self) -> dict[str, str]:
        return {
            name: self._listed.get(name) or file_sha256(self.folder / name) for name in self.trace_names()
        }

    def actions_file(self, name: str) -> Path:
        return self.folder / ACTIONS_FOLDER / Path(name).relative_to(traces.FOLDER)

    def absent_traces(self) -> dict[str, str]:
        """The hashes of those that were packed, and are not at hand."""
        listed = filter(self._listed.__contains__, self.trace_names())
        return {name: self._listed[name] for name in listed if not self.trace_file(name).is_file()}

    def needs_archive(self) -> bool:
        return not all(self.actions_file(name).is_file() for name in self.absent_traces())

    @property
    def _listed(self) -> dict[str, str]:
        return self.listing.sha256 if self.listing else {}

    def trace_name(self, run: RunRecord, seed: int) -> str:
        folder = trace_folder(run.dataset, self.varied_labels(run)) if self.submission else ""
        return traces.path_of(Path(traces.FOLDER, folder), seed).as_posix()

    def _check_traces(self, run: RunRecord) -> None:
        folder = Path(self.trace_name(run, 0)).parent
        present = {(folder / path.name).as_posix() for path in (self.folder / folder).glob("[!.]*.npz")}
        listed = {name for name in self._listed if name.startswith(f"{folder.as_posix()}/")}
        check_traced_seeds(run, [Path(name).stem for name in present | listed], self.folder / folder)
        for name in present & listed:
            is_same = file_sha256(self.folder / name) == self._listed[name]
            require(is_same, f"Edited trace: {name} does not have the hash that {LISTING_FILE} lists.")

    def varied_labels(self, run: RunRecord) -> int | None:
        """Its budget, if a submission runs its dataset at several."""
        # The results beside a curve are at the task's own budget, so only its points state their labels.
        varied = self.submission and (self.submission.curve or part_key(run)[1] is not None)
        return run.labels_allowed if varied else None


def folders_under(path: Path) -> list[Path]:
    names = (schema.FILE_NAME, RESULT_FILE)
    if path.name in names and path.is_file():
        return [path.parent]
    if found := sorted({file.parent for name in names for file in path.rglob(name)}):
        return found
    raise BenchError(f"There is no {' or '.join(names)} in or under {path}.")


def _criteria_of(run: RunRecord) -> Criteria:
    """A record must not be able to set this machine generating a dataset of any size that it names."""
    dataset = run.dataset
    if dataset in catalog() or any(dataset == own.dataset for suite in SUITES for own in suite_runs(suite)):
        return find_task(dataset)
    if not (is_dataset_id(dataset) and LocalStore(dataset).exists()):
        raise BenchError(
            f"{dataset} is neither in the catalog nor on this machine, so nothing can be replayed. "
            "Get it with `afbench data get`, and verify again."
        )
    stored = Stored.obtain(dataset)
    if not stored.can_be_restored:
        raise BenchError(f"{dataset} has no simulator that can be restored, so nothing can be replayed.")
    return stored.criteria(scaled=not run.budget_unscaled)
