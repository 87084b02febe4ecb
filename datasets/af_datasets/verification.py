"""Checks a stored dataset: every byte against its manifest, and every step against the simulator."""

from contextlib import nullcontext
from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.episodes import NO_SEED, Episode, Withheld
from af_datasets.errors import DatasetError, damaged
from af_datasets.manifest import ContentHash
from af_datasets.progress import progress
from af_datasets.store import LocalStore
from af_datasets.stored import Stored
from af_datasets.tasks import task_if_any
from af_datasets.types import Array
from af_envs.simulator import Simulator


def verify(dataset_id: str) -> int:
    """Raise a DatasetError unless the local copy is unchanged and its ground truth replays exactly.

    Gives the number of episodes replayed. Imported ones have no seed to replay from.
    """
    task_if_any(dataset_id)
    if not LocalStore(dataset_id).exists():
        raise DatasetError(f"{dataset_id} is not on this machine. Get it with: afbench data get {dataset_id}")
    stored = Stored.obtain(dataset_id)
    manifest, pairs, env = stored.manifest, stored.pairs(), stored.make_collection_env()
    content, replayed = ContentHash(), 0
    with env or nullcontext(), progress(f"Verifying {dataset_id}", manifest.steps) as advance:
        for number, (episode, withheld) in enumerate(pairs):
            content.add(episode)
            advance(len(episode))
            if env is None or withheld.seed == NO_SEED:
                continue
            if (step := _first_difference(env, episode, withheld, bool(stored.task))) is not None:
                made_with = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
                raise damaged(
                    dataset_id,
                    f"its files are intact, but episode {number} does not replay at step {step}. Another "
                    f"platform or library version can cause that; it was made with {made_with}",
                )
            replayed += 1
    if content.hexdigest() != manifest.content_sha256:
        raise damaged(dataset_id, "its content does not match the manifest's hash")
    return replayed


def _first_difference(
    env: gym.Env[Array, Any], episode: Episode, withheld: Withheld, of_catalog: bool
) -> int | None:
    simulator = env.unwrapped if isinstance(env.unwrapped, Simulator) and withheld.states.size else None
    observation, _ = env.reset(seed=withheld.seed)
    # A recording sets the first state only where its demonstrator wanted another than the reset's.
    if simulator and (of_catalog or not np.array_equal(simulator.get_state(), withheld.states[0])):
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
