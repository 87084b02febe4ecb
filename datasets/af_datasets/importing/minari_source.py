"""Any local Minari dataset."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
import numpy as np
from minari.dataset.minari_storage import MinariStorage

from af_datasets.environments import if_trusted
from af_datasets.hdf5 import check_self_contained
from af_datasets.importing.logs import LARGEST_BYTES, Log, Run, Spool
from af_datasets.manifest import FILE_NAME, Manifest
from af_datasets.minari_files import are_frames
from af_datasets.types import Array


def read_minari(data_folder: Path, spool: Spool) -> Log:
    log = Log(data_folder.parent, unit="observation")
    try:
        _read(log, data_folder, spool)
    except (OSError, LookupError, TypeError, ValueError, AssertionError, ImportError) as error:
        raise log.fault(f"Minari cannot read it ({error!r}).") from error
    return log


def _read(log: Log, data_folder: Path, spool: Spool) -> None:
    metadata = MinariStorage.read_raw_metadata(data_folder)
    # Without these, Minari would run whatever code the file names as its environment.
    if not {"observation_space", "action_space"} <= set(metadata):
        raise log.fault("its metadata.json does not state its spaces.")
    for file in data_folder.glob("*.hdf5"):
        check_self_contained(file, 100 * LARGEST_BYTES)
    dataset = minari.MinariDataset(data_folder)
    ours = Manifest.read(log.path, dataset.id) if (log.path / FILE_NAME).exists() else None
    nested = isinstance(dataset.observation_space, gym.spaces.Dict | gym.spaces.Tuple)
    log.env_spec = None if nested else if_trusted(dataset.env_spec)
    if nested:
        log.notes.append(
            "The parts of each observation were joined into one vector, in the order of their space."
        )
    if dataset.env_spec and not log.env_spec:
        log.notes.append(
            f"Its environment, {dataset.env_spec.id}, was not carried over: name one with --env."
        )
    first_row = 0
    for episode in dataset.iterate_episodes():
        observations = _joined(episode.observations, dataset.observation_space)
        if len(observations) != len(episode) + 1 or not len(episode):
            raise log.fault(
                f"episode {episode.id} has {len(observations)} observations for {len(episode)} steps."
            )
        who = (episode.infos or {}).get("demonstrator_id")
        number = None if who is None else int(np.ravel(who)[-1])
        run = Run(
            spool.add(observations) if are_frames(observations) else observations,
            rows=first_row + np.arange(len(observations)),
            rewards=None if ours and not ours.has_rewards else np.asarray(episode.rewards),
            actions=None if ours else _joined(episode.actions, dataset.action_space),
            terminated=bool(episode.terminations[-1]),
            demonstrator=None if number is None else ours.demonstrators[number] if ours else str(number),
        )
        log.runs.append(run)
        first_row += len(observations)


def _joined(values: Any, space: gym.Space[Any]) -> Array:
    if isinstance(space, gym.spaces.Dict):
        parts = [_joined(values[key], part) for key, part in space.items()]
    elif isinstance(space, gym.spaces.Tuple):
        parts = [_joined(value, part) for value, part in zip(values, space, strict=True)]
    elif (array := np.asarray(values)).dtype.kind in "biuf":
        return array
    else:
        raise ValueError(f"{space} does not hold numbers")
    return np.hstack([part.reshape(len(part), -1) for part in parts])
