"""Checks a stored dataset: every byte against its manifest, and every step against the simulator."""

from typing import Any

import gymnasium as gym
import minari
import numpy as np

from af_datasets.access import locate
from af_datasets.collection import Episode, Withheld
from af_datasets.errors import DatasetError, damaged
from af_datasets.manifest import ContentHash
from af_datasets.minari_files import read_episodes
from af_datasets.progress import progress
from af_datasets.store import Slot
from af_datasets.task import Task
from af_datasets.types import Array
from af_envs.simulator import Simulator


def verify(dataset_id: str) -> None:
    """Raise a DatasetError unless the local copy is unchanged and its ground truth replays exactly."""
    task, slot = locate(dataset_id)
    if not slot.exists():
        raise DatasetError(f"{dataset_id} is not on this machine. Get it with: afbench data get {dataset_id}")
    manifest = slot.checked_manifest()
    truth = slot.ground_truth(manifest)
    content, done = ContentHash(), 0
    with _replay_env(task, slot) as env, progress(f"Replaying {dataset_id}", manifest.steps) as advance:
        for number, episode in enumerate(read_episodes(slot.folder)):
            content.add(episode)
            end = done + len(episode)
            withheld = Withheld(
                int(truth.seeds[number]),
                truth.states[done + number : end + number + 1],
                truth.actions[done:end],
            )
            if (step := _first_difference(env, episode, withheld)) is not None:
                made_with = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
                raise damaged(
                    dataset_id,
                    f"its files are intact, but episode {number} does not replay at step {step}. Another "
                    f"platform or library version can cause that; it was made with {made_with}",
                )
            done = end
            advance(len(episode))
    if content.hexdigest() != manifest.content_sha256:
        raise damaged(dataset_id, "its content does not match the manifest's hash")


def _replay_env(task: Task | None, slot: Slot) -> gym.Env[Array, Any]:
    if task:
        return task.make_collection_env()
    try:
        return minari.MinariDataset(slot.folder / "data").recover_environment()
    except (ValueError, ImportError, AttributeError, gym.error.Error) as error:
        raise DatasetError(
            f"{slot.dataset_id}: its files are intact, but there is no environment to replay in: {error}"
        ) from error


def _first_difference(env: gym.Env[Array, Any], episode: Episode, withheld: Withheld) -> int | None:
    simulator = env.unwrapped if isinstance(env.unwrapped, Simulator) and withheld.states.size else None
    observation, _ = env.reset(seed=withheld.seed)
    if simulator:
        simulator.set_state(withheld.states[0])
        observation = simulator.observe()
    if not np.array_equal(observation, episode.observations[0]):
        return 0
    for step, action in enumerate(withheld.actions, start=1):
        observation, reward, terminated, _, _ = env.step(action)
        if not (
            np.array_equal(observation, episode.observations[step])
            and (simulator is None or np.array_equal(simulator.get_state(), withheld.states[step]))
            and reward == episode.rewards[step - 1]
            and terminated == (episode.terminated and step == len(episode))
        ):
            return step
    return None
