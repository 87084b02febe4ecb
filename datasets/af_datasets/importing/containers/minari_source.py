"""Any local dataset of Minari 0.5. An older one is an HDF5 file with a group an episode."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from minari.dataset.minari_storage import MinariStorage

from af_datasets.environments.normalising import FrozenStatistics
from af_datasets.environments.specs import if_trusted
from af_datasets.importing.logs import LARGEST_BYTES, Log, Request, Source
from af_datasets.importing.presets import MINARI
from af_datasets.importing.tables import Field, Layout, Table
from af_datasets.storage.hdf5 import check_self_contained
from af_datasets.storage.manifest import FILE_NAME, Manifest
from af_datasets.storage.minari_files import MISSING_INFO
from af_datasets.types import Array


def minari_tables(folder: Path, log: Log, request: Request) -> Iterator[Table]:
    try:
        yield from _tables(folder, log, request)
    except (OSError, LookupError, TypeError, ValueError, AssertionError, ImportError) as error:
        raise Source(folder).fault(f"Minari cannot read it ({error!r}).") from error


def _tables(folder: Path, log: Log, request: Request) -> Iterator[Table]:
    metadata = MinariStorage.read_raw_metadata(folder / "data")
    # Without these, Minari would run whatever code the file names as its environment.
    if not {"observation_space", "action_space"} <= set(metadata):
        raise Source(folder).fault("its metadata.json does not state its spaces.")
    for file in folder.glob("data/*.hdf5"):
        check_self_contained(file, 100 * LARGEST_BYTES)
    dataset = minari.MinariDataset(folder / "data")
    ours = Manifest.read(folder, dataset.id) if (folder / FILE_NAME).exists() else None
    nested = isinstance(dataset.observation_space, gym.spaces.Dict | gym.spaces.Tuple)
    wrappers = (
        {wrapper.name for wrapper in dataset.env_spec.additional_wrappers} if dataset.env_spec else set()
    )
    # A spec does not hold a normaliser's statistics, so evaluation would see another scale.
    rescales = (
        wrappers & {"NormalizeObservation", "NormalizeReward"} and FrozenStatistics.__name__ not in wrappers
    )
    log.env_spec = None if nested or rescales else if_trusted(dataset.env_spec)
    if dataset.env_spec and not log.env_spec:
        why = "the statistics that normalised it are lost" if rescales else "name one with --env"
        log.note(f"Its environment, {dataset.env_spec.id}, was not carried over: {why}.")
    for episode in dataset.iterate_episodes():
        arrays = _arrays("observations", episode.observations, dataset.observation_space, log)
        if nested and request.observation_parts:  # Minari has sorted the keys, and the environment may not
            del arrays["observations"]
        if final_missing := MISSING_INFO in (episode.infos or {}):
            arrays = {key: array[:-1] for key, array in arrays.items()}
        if not ours:
            arrays |= _arrays("actions", episode.actions, dataset.action_space, log)
        if not ours or ours.has_rewards:
            arrays["rewards"] = np.asarray(episode.rewards)
        arrays |= {
            "terminations": np.asarray(episode.terminations),
            "terminated": np.array(any(episode.terminations[-1:])),
        }
        if final_missing:
            arrays["done"] = np.array(True)
        who = (episode.infos or {}).get("demonstrator_id")
        number = None if who is None else int(np.ravel(who)[-1])
        yield Table(
            Source(folder, "observation", f"episode {episode.id}"),
            {key: Field.of(array) for key, array in arrays.items()},
            Layout(MINARI, is_episode=True),
            demonstrator=None if number is None else ours.demonstrators[number] if ours else str(number),
        )


def _arrays(key: str, values: Any, space: gym.Space[Any], log: Log) -> dict[str, Array]:
    """Each part of a Dict or a Tuple under a key of its own, and all of them as one vector under `key`."""
    leaves = dict(_leaves(key, values, space))
    numeric = {name: array for name, array in leaves.items() if array.dtype.kind in "biuf"}
    if text := [name for name in leaves if name not in numeric]:
        log.note(f"Left out {', '.join(text)}, which is text.")
    if key in leaves or not numeric:
        return numeric
    log.note(f"The key {key} joins its parts into one vector: {', '.join(numeric)}.")
    return {key: np.hstack([array.reshape(len(array), -1) for array in numeric.values()]), **numeric}


def _leaves(key: str, values: Any, space: gym.Space[Any]) -> Iterator[tuple[str, Array]]:
    if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        parts: Any = space.items() if isinstance(space, gym.spaces.Dict) else enumerate(space)
        for name, part in parts:
            yield from _leaves(f"{key}/{name}", values[name], part)
    else:
        yield key, np.asarray(values)
