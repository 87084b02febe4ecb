"""Writes and reads Minari's hdf5 layout.

Minari's own writer cannot compress frames without loss or write outside its root, so episodes go
through h5py. Minari still writes the metadata, and reads everything.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import h5py
import numpy as np
from minari.dataset.minari_storage import MinariStorage

from af_datasets.collection import Episode
from af_datasets.tasks import Task
from af_datasets.types import ActionFreeData, Array, read_only

_EPISODES = "main_data.hdf5"
# Minari refuses a stamp newer than itself, so this is the oldest version that we support.
_MINARI_VERSION = "0.5.4"


def write_episodes(folder: Path, task: Task, env: gym.Env[Array, Any], episodes: Iterable[Episode]) -> None:
    storage = MinariStorage.new(
        folder / "data", env.observation_space, gym.spaces.Discrete(1), env.spec, jpeg_encoding=False
    )
    lengths: list[int] = []
    with h5py.File(folder / "data" / _EPISODES, "w", track_order=True) as file:
        for number, episode in enumerate(episodes):
            _write_episode(file.create_group(f"episode_{number}"), number, episode)
            lengths.append(len(episode))
    storage.update_metadata(
        {
            "dataset_id": task.id,
            "minari_version": _MINARI_VERSION,
            "description": "Action-free: the actions are placeholders. See infos['demonstrator_id'].",
            "algorithm_name": ", ".join(task.demonstrators),
            "total_episodes": len(lengths),
            "total_steps": sum(lengths),
            "dataset_size": storage.get_size(),
            "ref_min_score": task.random_return,
            "ref_max_score": task.best_return,
        }
    )


def _write_episode(group: Any, number: int, episode: Episode) -> None:
    steps, observations = len(episode), episode.observations
    group.attrs.update(id=number, total_steps=steps)
    if observations.ndim > 2:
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


def read_episodes(folder: Path) -> Iterator[Episode]:
    with h5py.File(folder / "data" / _EPISODES, "r") as file:
        for number in range(len(file)):
            group = file[f"episode_{number}"]
            yield Episode(
                int(group["infos/demonstrator_id"][0, 0]),
                group["observations"][()],
                group["rewards"][()],
                bool(group["terminations"][-1]),
            )


def as_arrays(episodes: Iterable[Episode]) -> ActionFreeData:
    episodes = list(episodes)
    lengths = [len(episode) for episode in episodes]
    bounds = np.cumsum([0, *lengths])
    last = np.isin(np.arange(1, bounds[-1] + 1), bounds)
    terminated = np.repeat([episode.terminated for episode in episodes], lengths)
    return ActionFreeData(
        observations=read_only(np.concatenate([episode.observations for episode in episodes])),
        rewards=read_only(np.concatenate([episode.rewards for episode in episodes])),
        terminations=read_only(last & terminated),
        truncations=read_only(last & ~terminated),
        demonstrator_ids=read_only(np.repeat([episode.demonstrator_id for episode in episodes], lengths)),
        episode_bounds=read_only(bounds),
    )
