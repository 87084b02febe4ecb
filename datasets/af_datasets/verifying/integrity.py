"""Checks a stored dataset: every byte against its manifest, and every step against the simulator."""

from dataclasses import dataclass

from af_datasets.errors import DatasetError, damaged
from af_datasets.loading.obtaining import Stored
from af_datasets.progress import progress, say
from af_datasets.storage.episodes import NO_SEED
from af_datasets.storage.manifest import ContentHash, Manifest
from af_datasets.storage.minari_files import read_episodes
from af_datasets.storage.store import LocalStore
from af_datasets.tasks.lookup import task_if_any
from af_datasets.tasks.pins import origin_of
from af_datasets.verifying.replay import Replay, replay


@dataclass(frozen=True)
class Findings:
    """About a copy that is intact."""

    manifest: Manifest
    replays: list[Replay]
    why_no_replay: str = "There are no seeds and environment to replay with."

    @property
    def is_exact(self) -> bool:
        return bool(self.replays) and all(played.is_exact for played in self.replays)

    def __str__(self) -> str:
        matches = f"{self.manifest.dataset_id}: every file matches its hash"
        if self.is_exact:
            return f"{matches}, and {len(self.replays):,} episodes replay exactly"
        intact = f"{matches}, so this {'pinned ' * (self.manifest.origin == 'pinned')}copy is intact."
        if not self.replays:
            return f"{intact} Nothing was replayed. {self.why_no_replay}"
        inexact = [played for played in self.replays if not played.is_exact]
        lost = sum(played.lost_at is not None for played in inexact)
        counts = [f"{len(self.replays) - len(inexact):,} replay exactly"]
        if lost < len(inexact):
            gap = max(played.gap for played in inexact if played.lost_at is None)
            counts.append(f"{len(inexact) - lost:,} replay only up to rounding (of at most {gap:.1g})")
        if lost:
            counts.append(f"{lost:,} cannot be replayed to their end here")
        episodes = f"Of {len(self.replays):,} episodes, {', and '.join(counts)}."
        return f"{intact} {episodes} {_other_platform(self.manifest)}"


def verify(dataset_id: str) -> int:
    """Raise a DatasetError unless the local copy is unchanged and its ground truth replays.

    Gives the number of episodes replayed, and says so if this platform could not replay them exactly.
    Imported episodes have no seed to replay from.
    """
    findings = examine(dataset_id)
    if not findings.is_exact:
        say(str(findings))
    return sum(played.lost_at is None for played in findings.replays)


def examine(dataset_id: str) -> Findings:
    task_if_any(dataset_id)
    if not LocalStore(dataset_id).exists():
        raise DatasetError(f"{dataset_id} is not on this machine. Get it with: afbench data get {dataset_id}")
    stored = Stored.obtain(dataset_id)
    _check_content(stored)
    if not stored.seek_ground_truth():
        return Findings(stored.manifest, [], stored.why_no_ground_truth())
    return Findings(stored.manifest, _replays(stored))


def _check_content(stored: Stored) -> None:
    manifest, content = stored.manifest, ContentHash()
    for episode in read_episodes(stored.store.folder):
        content.add(episode)
    if content.hexdigest() != manifest.content_sha256:
        raise damaged(manifest.dataset_id, "its content does not match the manifest's hash")
    by_hashes = origin_of(manifest.dataset_id, manifest.content_sha256, manifest.ground_truth_sha256)
    if manifest.origin == "pinned" and by_hashes == "local-regeneration":
        raise damaged(manifest.dataset_id, "it is marked as pinned, but its hashes are not the catalog's")


def _replays(stored: Stored) -> list[Replay]:
    manifest, task, pairs, replays = stored.manifest, stored.task, stored.pairs(), list[Replay]()
    if (env := stored.make_collection_env()) is None:
        return replays
    portable = bool(task and task.portable)
    with env, progress(f"Verifying {manifest.dataset_id}", manifest.steps) as advance:
        for number, (episode, withheld) in enumerate(pairs):
            advance(len(episode))
            if withheld.seed == NO_SEED:
                continue
            played = replay(env, episode, withheld, of_catalog=bool(task), exactly=portable)
            # The catalog's hashes prove a pinned copy right, whatever this machine's simulator makes of it.
            excused = played.drifted or (manifest.origin == "pinned" and not portable)
            if played.lost_at is not None and not excused:
                raise DatasetError(
                    f"{manifest.dataset_id}: its files match their hashes, but episode {number} does not "
                    f"replay at step {played.lost_at}, by more than rounding. Either its ground truth is "
                    f"wrong, or the environment is not the same here. It was made with {_versions(manifest)}."
                )
            replays.append(played)
    return replays


def _other_platform(manifest: Manifest) -> str:
    return f"Another processor or library version causes that. It was made with {_versions(manifest)}."


def _versions(manifest: Manifest) -> str:
    return ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
