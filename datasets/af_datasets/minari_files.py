"""Writes and reads Minari's hdf5 layout.

Minari's own writer cannot compress frames without loss or write outside its root, so episodes go
through h5py. Minari still writes the metadata, and reads everything.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import h5py
import numpy as np
from gymnasium.envs.registration import EnvSpec
from minari.dataset.minari_storage import MinariStorage

from af_datasets.collection import Episode
from af_datasets.errors import DatasetError
from af_datasets.frames import Frames
from af_datasets.types import ActionFreeData, Array, read_only

_EPISODES = "main_data.hdf5"
# Minari refuses a stamp newer than itself, so this is the oldest version that we support.
_MINARI_VERSION = "0.5.4"


@dataclass(frozen=True)
class Header:
    """What a dataset says of itself."""

    dataset_id: str
    observation_space: gym.Space[Any]
    demonstrators: tuple[str, ...]
    env_spec: EnvSpec | None
    evaluation_spec: EnvSpec | None = None
    reference_returns: tuple[float, float] | None = None


def write_episodes(folder: Path, header: Header, episodes: Iterable[Episode]) -> None:
    storage = MinariStorage.new(
        folder / "data",
        header.observation_space,
        gym.spaces.Discrete(1),
        header.env_spec,
        jpeg_encoding=False,
    )
    if header.evaluation_spec:
        storage.update_metadata({"eval_env_spec": header.evaluation_spec.to_json()})
    if header.reference_returns:
        storage.update_metadata(
            dict(zip(("ref_min_score", "ref_max_score"), header.reference_returns, strict=True))
        )
    lengths: list[int] = []
    with h5py.File(folder / "data" / _EPISODES, "w", track_order=True) as file:
        for number, episode in enumerate(episodes):
            _write_episode(file.create_group(f"episode_{number}"), number, episode)
            lengths.append(len(episode))
    storage.update_metadata(
        {
            "dataset_id": header.dataset_id,
            "minari_version": _MINARI_VERSION,
            "description": "Action-free: the actions are placeholders. See infos['demonstrator_id'].",
            "algorithm_name": ", ".join(header.demonstrators),
            "total_episodes": len(lengths),
            "total_steps": sum(lengths),
            "dataset_size": storage.get_size(),
        }
    )


def _write_episode(group: Any, number: int, episode: Episode) -> None:
    steps, observations = len(episode), episode.observations
    group.attrs.update(id=number, total_steps=steps)
    if _are_frames(observations):
        group.create_dataset(
            "observations", data=observations, chunks=(1, *observations.shape[1:]), compression="gzip"
        )
    else:
        group["observations"] = observations
    last = np.arange(steps) == steps - 1
    group["actions"] = np.zeros(steps, dtype=np.int64)
    group["rewards"] = episode.rewards
    group["terminations"] = last & episode.terminated
    group["truncations"] = last & (not episode.terminated)
    group["infos/demonstrator_id"] = np.full((steps + 1, 1), episode.demonstrator_id, dtype=np.int64)


def _are_frames(observations: Any) -> bool:
    return bool(observations.ndim == 4 and observations.dtype == np.uint8)


def read_episodes(folder: Path) -> Iterator[Episode]:
    return _read(folder, lambda stored: stored[()])


def _read(folder: Path, take_observations: Callable[[Any], Array]) -> Iterator[Episode]:
    with h5py.File(folder / "data" / _EPISODES, "r") as file:
        for number in range(len(file)):
            group = file[f"episode_{number}"]
            yield Episode(
                int(group["infos/demonstrator_id"][()][0, 0]),
                take_observations(group["observations"]),
                group["rewards"][()],
                bool(group["terminations"][()][-1]),
            )


def _byte_spans(stored: Any) -> Array:
    """Where each compressed frame lies in the file."""
    chunks: list[Any] = []
    stored.id.chunk_iter(chunks.append)
    chunks.sort(key=lambda chunk: chunk.chunk_offset)
    return np.array([(chunk.byte_offset, chunk.byte_offset + chunk.size) for chunk in chunks])


def read_arrays(folder: Path, frame_stack: int = 1) -> ActionFreeData:
    path = folder / "data" / _EPISODES
    with h5py.File(path, "r") as file:
        first = file["episode_0/observations"]
        frame_shape = first.shape[1:] if _are_frames(first) else None
    if frame_shape is None and frame_stack != 1:
        raise DatasetError("Only frames can be stacked, and this dataset holds state vectors.")
    episodes = list(_read(folder, _byte_spans) if frame_shape else read_episodes(folder))
    lengths = np.array([len(episode) for episode in episodes])
    bounds = np.cumsum([0, *lengths])
    stored = read_only(np.concatenate([episode.observations for episode in episodes]))
    first_rows = np.repeat(bounds[:-1] + np.arange(len(lengths)), lengths + 1)
    last = np.isin(np.arange(1, bounds[-1] + 1), bounds)
    terminated = np.repeat([episode.terminated for episode in episodes], lengths)
    return ActionFreeData(
        observations=Frames(path, stored, first_rows, frame_shape, frame_stack) if frame_shape else stored,
        rewards=read_only(np.concatenate([episode.rewards for episode in episodes])),
        terminations=read_only(last & terminated),
        truncations=read_only(last & ~terminated),
        demonstrator_ids=read_only(np.repeat([episode.demonstrator_id for episode in episodes], lengths)),
        episode_bounds=read_only(bounds),
    )
