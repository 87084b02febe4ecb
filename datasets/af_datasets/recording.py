"""Records an action-free dataset from any Gymnasium environment and any policies."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import gymnasium as gym
import minari
import numpy as np

from af_datasets.building import build, own_store
from af_datasets.collection import FIRST_EVALUATION_SEED, episode_rng, take_turns
from af_datasets.environments import check_spaces, make_env, storable_spec
from af_datasets.episodes import Episode, Pair, Withheld
from af_datasets.errors import DatasetError
from af_datasets.minari_files import Header
from af_datasets.types import Array


def record(
    dataset_id: str,
    env: str | gym.Env[Any, Any],
    demonstrators: Sequence[Any] | Mapping[str, Any],
    *,
    steps: int,
    seed: int = 0,
    force: bool = False,
) -> minari.MinariDataset:
    """Store `steps` steps, shared evenly among the demonstrators, with the actions kept apart.

    A demonstrator is a function from an observation to an action, or a stable-baselines3 model.
    A mapping gives them names. An existing dataset is replaced only with `force`.
    """
    if not isinstance(steps, int) or steps < 1 or not isinstance(seed, int) or seed < 0:
        raise DatasetError(
            f"steps must be a positive integer and seed not negative, not {steps!r} and {seed!r}."
        )
    policies = _policies(demonstrators)
    with (
        own_store(dataset_id, force) as store,
        make_env(env) if isinstance(env, str) else nullcontext(env) as live,
    ):
        check_spaces(live)
        header = Header(dataset_id, live.observation_space, list(policies), storable_spec(live))
        store.publish(*build(store, header, _episodes(live, policies, steps, seed), steps, "Recording"))
    return minari.MinariDataset(store.folder / "data")


def _policies(demonstrators: Sequence[Any] | Mapping[str, Any]) -> dict[str, Callable[[Any], Any]]:
    if not isinstance(demonstrators, Sequence | Mapping) or not demonstrators:
        raise DatasetError("Pass the demonstrators as a list or a dict, with at least one in it.")
    named = demonstrators.items() if isinstance(demonstrators, Mapping) else enumerate(demonstrators)
    return {str(name): _policy(name, demonstrator) for name, demonstrator in named}


def _policy(name: object, demonstrator: Any) -> Callable[[Any], Any]:
    if hasattr(demonstrator, "predict"):
        return lambda observation: demonstrator.predict(observation, deterministic=True)[0]
    if not callable(demonstrator):
        raise DatasetError(f"Demonstrator {name} is neither a function nor a model with predict().")
    return demonstrator


def _episodes(
    env: gym.Env[Any, Any], policies: dict[str, Callable[[Any], Any]], steps: int, seed: int
) -> Iterator[Pair]:
    def play(who: int, number: int, steps_left: int) -> Pair:
        name = list(policies)[who]
        env_seed = int(episode_rng(seed, who, number).integers(FIRST_EVALUATION_SEED))
        # Copies, since an environment may reuse its buffer.
        observations, actions, rewards = [np.array(env.reset(seed=env_seed)[0])], [], []
        # However long an episode could last, everybody gets a turn.
        for _ in range(min(steps_left, -(-steps // len(policies)))):
            actions.append(_checked(policies[name](observations[-1].copy()[()]), env.action_space, name))
            observation, reward, terminated, truncated, _ = env.step(actions[-1].copy()[()])
            observations.append(np.array(observation))
            rewards.append(float(reward))
            if terminated or truncated:
                break
        episode = Episode(who, np.array(observations), np.array(rewards), bool(terminated))
        if not (np.isfinite(episode.observations).all() and np.isfinite(episode.rewards).all()):
            raise DatasetError(f"The environment gave NaN or infinity in an episode of demonstrator {name}.")
        return episode, Withheld.whole(env_seed, np.array(actions))

    return take_turns(play, len(policies), steps)


def _checked(action: Any, space: gym.Space[Any], name: str) -> Array:
    given = np.asarray(action)
    if given.dtype.kind in ("biuf" if isinstance(space, gym.spaces.Box) else "biu"):
        typed = given.astype(space.dtype)
        if space.contains(typed):
            return typed
    raise DatasetError(f"Demonstrator {name} chose the action {action!r}, which is outside {space}.")
