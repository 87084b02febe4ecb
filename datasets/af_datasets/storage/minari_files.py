"""Writes and reads Minari's hdf5 layout.

Minari's own writer cannot compress frames without loss or write outside its root, so episodes go
through h5py. Minari still writes the metadata, and reads everything.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import h5py
import numpy as np
from gymnasium.envs.registration import EnvSpec
from minari.dataset.minari_storage import MinariStorage
from minari.serialization import deserialize_space
from pydantic import NonNegativeInt, TypeAdapter

from af_datasets.errors import DatasetError
from af_datasets.frames import FrameFile, Frames, deflated
from af_datasets.storage.episodes import Episode
from af_datasets.storage.hdf5 import add_array, add_group, new_file, read_array
from af_datasets.storage.manifest import Manifest
from af_datasets.tasks.criteria import Scales
from af_datasets.types import ActionFreeData, Array, read_only

EPISODES_FILE = "data/main_data.hdf5"
METADATA_FILE = "data/metadata.json"
MISSING_INFO = "observation_missing"
# Minari refuses a stamp newer than itself, so this is the oldest version that we support.
_MINARI_VERSION = "0.5.4"


@dataclass(frozen=True)
class Header:
    """What a dataset says of itself."""

    dataset_id: str
    observation_space: gym.Space[Any]
    demonstrators: list[str]
    env_spec: EnvSpec | None = None
    evaluation_spec: EnvSpec | None = None
    reference_returns: tuple[float, float] | None = None
    has_rewards: bool = True
    frame_stack: int = 1
    based_on: str | None = None
    notes: list[str] = field(default_factory=list)
    # Of a user's dataset. A catalog task has them in its entry.
    label_budget: int | None = None
    scales: Scales | None = None

    @classmethod
    def read(cls, folder: Path, manifest: Manifest) -> "Header":
        stored = MinariStorage.read_raw_metadata(folder / "data")
        specs = [
            EnvSpec.from_json(stored[key]) if key in stored else None for key in ("env_spec", "eval_env_spec")
        ]
        return cls(
            manifest.dataset_id,
            deserialize_space(stored["observation_space"]),
            manifest.demonstrators,
            specs[0],
            specs[1],
            (stored["ref_min_score"], stored["ref_max_score"]) if "ref_min_score" in stored else None,
            manifest.has_rewards,
            manifest.frame_stack,
            manifest.based_on,
            manifest.notes,
            TypeAdapter(NonNegativeInt | None).validate_python(stored.get("label_budget")),
            TypeAdapter(Scales | None).validate_python(stored.get("scales")),
        )

    def with_references(self, random_return: float, best_return: float, scales: Scales) -> "Header":
        notes = ["No demonstrator does better than a random policy, so there is no score."]
        return replace(
            self,
            reference_returns=(random_return, best_return),
            scales=scales,
            notes=self.notes + notes * (best_return <= random_return),
        )

    def criteria_metadata(self) -> dict[str, Any]:
        low, high = self.reference_returns or (None, None)
        scales = self.scales and self.scales.model_dump()
        entries = {
            "ref_min_score": low,
            "ref_max_score": high,
            "label_budget": self.label_budget,
            "scales": scales,
        }
        return {key: value for key, value in entries.items() if value is not None}


def write_episodes(
    folder: Path,
    header: Header,
    episodes: Iterable[tuple[Episode, Array | None]],
    action_space: gym.Space[Any] | None = None,
) -> list[int]:
    """Each episode comes with its actions, or with None for placeholders. Gives their lengths."""
    actions_as = gym.spaces.Discrete(1) if action_space is None else action_space
    storage = MinariStorage.new(
        folder / "data", header.observation_space, actions_as, header.env_spec, jpeg_encoding=False
    )
    lengths = []
    with new_file(folder / EPISODES_FILE) as (file, check_disk):
        for number, (episode, actions) in enumerate(episodes):
            _write_episode(file, number, episode, actions, check_disk)
            check_disk()
            lengths.append(len(episode))
    withheld = "Action-free: the actions are placeholders. " * (action_space is None)
    unrewarded = "The rewards are placeholders. " * (not header.has_rewards)
    metadata = {
        "dataset_id": header.dataset_id,
        "minari_version": _MINARI_VERSION,
        "description": f"{withheld}{unrewarded}infos['demonstrator_id'] says who acted.",
        "algorithm_name": ", ".join(header.demonstrators),
        "total_episodes": len(lengths),
        "total_steps": sum(lengths),
        "dataset_size": storage.get_size(),
    }
    if header.evaluation_spec:
        metadata["eval_env_spec"] = header.evaluation_spec.to_json()
    storage.update_metadata(metadata | header.criteria_metadata())
    return lengths


def write_criteria(folder: Path, header: Header) -> None:
    """Adds what the header has gained since its episodes were written."""
    storage, gained = MinariStorage.read(folder / "data"), header.criteria_metadata()
    if header.env_spec and "env_spec" not in storage.metadata:
        gained["env_spec"] = header.env_spec.to_json()
    storage.update_metadata(gained)


def are_frames(observations: Any) -> bool:
    return bool(observations.ndim == 4 and observations.dtype == np.uint8)


def _write_episode(
    file: Any, number: int, episode: Episode, actions: Array | None, check_disk: Callable[[], None]
) -> None:
    steps, observations = len(episode), episode.observations
    group = add_group(file.id, f"episode_{number}", id=number, total_steps=steps)
    if are_frames(observations):
        shape = observations.shape
        stored = h5py.Group(group).create_dataset(
            "observations", shape, np.uint8, chunks=(1, *shape[1:]), compression="gzip"
        )
        for row, frame in enumerate(deflated(observations)):
            stored.id.write_direct_chunk((row, 0, 0, 0), frame)
            check_disk()
    else:
        add_array(group, "observations", np.asarray(observations))
    last = np.arange(steps) == steps - 1
    add_array(group, "actions", np.zeros(steps, dtype=np.int64) if actions is None else actions)
    add_array(group, "rewards", episode.rewards)
    add_array(group, "terminations", last & episode.terminated)
    add_array(group, "truncations", last & (not episode.terminated))
    infos = add_group(group, "infos")
    add_array(infos, "demonstrator_id", np.full((steps + 1, 1), episode.demonstrator_id, dtype=np.int64))
    if episode.final_missing:
        add_array(infos, MISSING_INFO, np.append(False, last)[:, None])


def read_episodes(folder: Path) -> Iterator[Episode]:
    """Frames stay on disk until they are used."""
    frame_file = FrameFile(folder / EPISODES_FILE)
    with h5py.File(folder / EPISODES_FILE, "r") as file:
        pixels = are_frames(file["episode_0/observations"])
        for number in range(len(file)):
            path = f"episode_{number}/observations"
            yield Episode(
                int(read_array(file, f"episode_{number}/infos/demonstrator_id")[0, 0]),
                Frames(frame_file, _byte_spans(file[path]), file[path].shape[1:])
                if pixels
                else read_array(file, path),
                read_array(file, f"episode_{number}/rewards"),
                bool(read_array(file, f"episode_{number}/terminations")[-1]),
                file.id.links.exists(f"episode_{number}/infos/{MISSING_INFO}".encode()),
            )


def _byte_spans(stored: Any) -> Array:
    spans = np.zeros((len(stored), 2), dtype=np.int64)

    def note(chunk: Any) -> None:
        spans[chunk.chunk_offset[0]] = chunk.byte_offset, chunk.byte_offset + chunk.size

    stored.id.chunk_iter(note)
    return spans


def read_arrays(folder: Path, manifest: Manifest, frame_stack: int | None = None) -> ActionFreeData:
    episodes, stack = list(read_episodes(folder)), frame_stack or manifest.frame_stack
    frames = [episode.observations for episode in episodes if isinstance(episode.observations, Frames)]
    if not frames and stack != 1:
        raise DatasetError("Only frames can be stacked, and this dataset holds state vectors.")
    lengths = np.array([len(episode) for episode in episodes])
    bounds = np.cumsum([0, *lengths])
    last = np.isin(np.arange(1, bounds[-1] + 1), bounds)
    terminated = np.repeat([episode.terminated for episode in episodes], lengths)
    return ActionFreeData(
        Frames.joined(frames, stack)
        if frames
        else read_only(np.concatenate([e.observations for e in episodes])),
        rewards=read_only(np.concatenate([episode.rewards for episode in episodes])),
        terminations=read_only(last & terminated),
        truncations=read_only(last & ~terminated),
        demonstrator_ids=read_only(np.repeat([episode.demonstrator_id for episode in episodes], lengths)),
        episode_bounds=read_only(bounds),
        has_rewards=manifest.has_rewards,
        final_missing=read_only(np.array([episode.final_missing for episode in episodes])),
    )
