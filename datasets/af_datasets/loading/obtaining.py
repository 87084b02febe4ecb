"""A dataset on this machine: the local copy, else a mirror's, else one generated now."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import minari

from af_datasets.environments.specs import make_env
from af_datasets.errors import DatasetError
from af_datasets.generating.from_catalog import generate_draft
from af_datasets.mirrors.fetching import NotFetchedError, fetch_dataset, fetch_ground_truth
from af_datasets.mirrors.locations import VARIABLE, Mirror, MirrorNames, named_mirrors
from af_datasets.progress import say
from af_datasets.storage.episodes import Pair
from af_datasets.storage.ground_truth import GroundTruth
from af_datasets.storage.manifest import FILE_NAME, Manifest
from af_datasets.storage.minari_files import Header, read_arrays, read_episodes
from af_datasets.storage.store import LocalStore, is_dataset_id
from af_datasets.tasks.criteria import Criteria
from af_datasets.tasks.lookup import find_task, task_if_any
from af_datasets.tasks.task import Task
from af_datasets.types import ActionFreeData


@dataclass(frozen=True)
class Stored:
    store: LocalStore
    manifest: Manifest
    mirrors: list[Mirror]

    @classmethod
    def obtain(cls, dataset_id: str, mirrors: MirrorNames = None) -> "Stored":
        task = task_if_any(dataset_id) if is_dataset_id(dataset_id) else find_task(dataset_id)
        store, sources = LocalStore(dataset_id), named_mirrors(mirrors)
        store.recover()
        if not store.exists() and (task or sources):
            with store.writing():
                # Another process may have finished it while this one waited.
                if not store.exists():
                    _install(store, task, sources)
        if not store.exists():
            find_task(dataset_id)  # raises, with the nearest id as a hint
        if not task and not (store.folder / FILE_NAME).exists():
            raise DatasetError(
                f"{dataset_id} is not action-free. Make it so: afbench data import {dataset_id} --id NEW"
            )
        return cls(store, store.checked_manifest(), sources)

    @classmethod
    def at(cls, store: LocalStore) -> "Stored":
        return cls(store, store.checked_manifest(), [])

    @property
    def task(self) -> Task | None:
        """The catalog task whose episodes these are, all or some."""
        return find_task(self.manifest.based_on) if self.manifest.based_on else None

    def criteria(self, scaled: bool = True) -> Criteria:
        """A catalog task's label budget is `scaled` down where this is a small part of its episodes."""
        if task := self.task:
            return task.scaled_to(self.manifest.steps) if scaled else task
        header = self.header()
        low, high = header.reference_returns or (0.0, 0.0)
        stated = header.scales.model_dump(include={"tolerance", "violation_radius"}) if header.scales else {}
        if header.label_budget is not None:
            stated["label_budget"] = header.label_budget
        return Criteria(random_return=low, best_return=high, **stated)

    @property
    def can_be_restored(self) -> bool:
        """Whether the harness can put its environment into the states of its episodes."""
        if self.task:
            return True
        header = self.header()
        return bool(header.env_spec and header.scales and header.scales.restorable)

    def header(self) -> Header:
        return Header.read(self.store.folder, self.manifest)

    def minari(self) -> minari.MinariDataset:
        return minari.MinariDataset(self.store.folder / "data")

    def arrays(self, frame_stack: int | None = None) -> ActionFreeData:
        return read_arrays(self.store.folder, self.manifest, frame_stack)

    def pairs(self) -> Iterator[Pair]:
        return self.ground_truth().beside(read_episodes(self.store.folder))

    def make_env(self) -> gym.Env[Any, Any] | None:
        """The environment to evaluate in, if the dataset has one."""
        if self.task:
            return self.task.make_env()
        header = self.header()
        spec = header.evaluation_spec or header.env_spec
        return make_env(spec) if spec else None

    def make_collection_env(self) -> gym.Env[Any, Any] | None:
        if self.task:
            return self.task.make_collection_env()
        spec = self.header().env_spec
        return make_env(spec) if spec else None

    @property
    def has_ground_truth(self) -> bool:
        return self.store.ground_truth_path(self.manifest).exists()

    def ground_truth(self) -> GroundTruth:
        if not self.seek_ground_truth():
            raise DatasetError(self.why_no_ground_truth())
        return self.store.ground_truth(self.manifest)

    def seek_ground_truth(self, generate: bool = True) -> bool:
        """A download leaves it out, so it is fetched or generated when needed. Says whether it is here."""
        task = task_if_any(self.store.dataset_id) if generate else None
        if not self.has_ground_truth and (task or self.mirrors):
            had_stand_in = self.store.stand_in().exists()
            with self.store.writing():
                # While this process waited, another may have got it, or have generated the stand-in.
                if not self.has_ground_truth:
                    self._get_ground_truth(task if self.store.stand_in().exists() == had_stand_in else None)
        return self.has_ground_truth

    def _get_ground_truth(self, task: Task | None) -> None:
        try:
            fetch_ground_truth(self.store, self.manifest, self.mirrors)
        except NotFetchedError as error:
            if self.mirrors:
                say(str(error))
            if task:
                self._generate_ground_truth(task)

    def _generate_ground_truth(self, task: Task) -> None:
        say(f"No mirror gave the ground truth of {task.id}, so it is generated here.")
        manifest, truth = generate_draft(self.store, task)
        if manifest.ground_truth_sha256 == self.manifest.ground_truth_sha256:
            self.store.keep_ground_truth(self.manifest, truth)
        elif not self.store.stand_in().exists():
            self.store.publish_stand_in(manifest, truth)

    def why_no_ground_truth(self) -> str:
        dataset_id = self.store.dataset_id
        command = f"`afbench data get {dataset_id} --ground-truth --mirror MIRROR`"
        if task_if_any(dataset_id):
            return (
                f"The ground truth of the downloaded {dataset_id} is not on this machine, and this platform "
                f"generates other numbers. Get it from a mirror that has it, with {command}."
            )
        return (
            f"The ground truth (true actions and states) of {dataset_id} is not on this machine. A mirror "
            f"has it only if the dataset's author ran `afbench data export {dataset_id} --ground-truth`. "
            f"If they have, get it with {command}."
        )

    def for_evaluation(self) -> "Stored":
        """This copy, unless only one generated here has a ground truth.

        Rounding changes whole trajectories, so one copy's actions never label another's episodes.
        """
        beside = self.store.stand_in()
        if self.seek_ground_truth(generate=not beside.exists()) or not beside.exists():
            return self
        say(f"{self.why_no_ground_truth()} Until then, a copy that was generated here is used in its place.")
        return Stored.at(beside).for_evaluation()


def _install(store: LocalStore, task: Task | None, mirrors: list[Mirror]) -> None:
    try:
        fetch_dataset(store, task, mirrors)
    except NotFetchedError as error:
        if not task:
            raise DatasetError(
                f"{store.dataset_id} is neither on this machine nor in the catalog. {error}"
            ) from error
        if mirrors:
            say(str(error))
        why = "No mirror gave" if mirrors else f"{VARIABLE} names no mirror for"
        say(f"{why} {task.id}, so it is generated here.")
        store.publish(*generate_draft(store, task))
