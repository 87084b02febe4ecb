"""Measures what a score and a violation proxy need, for a dataset that a user made."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.environments.restoring import Restorable
from af_datasets.environments.specs import horizon_of
from af_datasets.errors import DatasetError
from af_datasets.frames import picked
from af_datasets.storage.episodes import Episode
from af_datasets.storage.ground_truth import GroundTruth
from af_datasets.storage.minari_files import are_frames
from af_datasets.tasks.criteria import Scales
from af_datasets.types import Array, Observations

_FEWEST_EPISODES, _MOST_EPISODES = 5, 200
_REFERENCE_STEPS, _RENDERED_REFERENCE_STEPS = 20_000, 2_000
_THUMBNAIL = 8  # pixels a side
_HELD_OUT_STATES = 500
_REPEATED_STEPS = 100
_SAME = 1e-5  # two positions this near differ by rounding alone


def check_label_budget(label_budget: object) -> int | None:
    if label_budget is not None and not (isinstance(label_budget, int | np.integer) and label_budget >= 0):
        raise DatasetError(f"label_budget must be an integer, 0 or more, not {label_budget!r}.")
    return None if label_budget is None else int(label_budget)


def mean_return(env: gym.Env[Any, Any], episode_rewards: Callable[[int], Array]) -> float:
    """Over as many whole episodes as take a few seconds. `episode_rewards` plays the one of that number."""
    rendered = len(env.observation_space.shape or ()) == 3
    steps_left, returns = _RENDERED_REFERENCE_STEPS if rendered else _REFERENCE_STEPS, list[float]()
    while len(returns) < _FEWEST_EPISODES or (steps_left > 0 and len(returns) < _MOST_EPISODES):
        rewards = episode_rewards(len(returns))
        returns.append(float(rewards.sum()))
        steps_left -= len(rewards)
    return float(np.mean(returns))


def random_return(env: gym.Env[Any, Any]) -> float:
    space = copy.deepcopy(env.action_space)
    space.seed(0)

    def episode_rewards(number: int) -> Array:
        env.reset(seed=number)
        rewards, ended, horizon = list[float](), False, horizon_of(env)
        while not ended and len(rewards) < horizon:
            _, reward, terminated, truncated, _ = env.step(space.sample())
            rewards.append(float(reward))
            ended = terminated or truncated
        return np.array(rewards)

    return mean_return(env, episode_rewards)


def best_logged_return(episodes: Iterable[Episode], horizon: int) -> tuple[float, bool]:
    """The best demonstrator's mean return, and whether it is one of whole episodes."""
    logged: dict[int, list[tuple[float, bool]]] = {}
    for episode in episodes:
        # Logs often lack the last observation, and with it one step.
        ran_out = episode.terminated or len(episode) >= horizon - 1
        logged.setdefault(episode.demonstrator_id, []).append((float(episode.rewards.sum()), ran_out))
    means = []
    for own in logged.values():
        returns, whole = map(np.array, zip(*own, strict=True))
        mostly_whole = bool(whole.mean() >= 0.5)
        means.append((float(returns[whole | (not mostly_whole)].mean()), mostly_whole))
    return max(means)


def coordinates(observations: Observations) -> Array:
    """Observations as vectors. A frame becomes a thumbnail, in which a small shift is a small change."""
    if not are_frames(observations):
        return np.asarray(observations, dtype=np.float64).reshape(len(observations), -1)
    rows, columns = (
        np.unique(np.arange(_THUMBNAIL) * side // _THUMBNAIL) for side in observations.shape[1:3]
    )
    sums = (
        np.add.reduceat(np.add.reduceat(frame, rows, dtype=np.int64), columns, axis=1)
        for frame in observations
    )
    return np.array([blocks.ravel() for blocks in sums]) / (255 * np.prod(observations.shape[1:3]))


def observed_scales(episodes: list[Episode], space: gym.Space[Any]) -> Scales:
    episodes = [_as_observed(episode) for episode in episodes]
    positions = np.concatenate([coordinates(episode.observations) for episode in episodes])
    unit = np.ones(positions.shape[1]) if are_frames(episodes[0].observations) else _spread(positions)
    scales = _scales(positions, unit, episodes)
    # No category is near another.
    return (
        scales if isinstance(space, gym.spaces.Box) else scales.model_copy(update={"violation_radius": _SAME})
    )


def _as_observed(episode: Episode) -> Episode:
    if not episode.final_missing:
        return episode
    seen = picked(episode.observations, slice(-1))
    return Episode(episode.demonstrator_id, seen, episode.rewards[:-1], episode.terminated)


def restored_scales(episodes: list[Episode], truth: GroundTruth, world: Restorable) -> Scales:
    positions = world.positions(truth.states)
    unit = _spread(positions)

    def repeats(step: int, row: int) -> bool:
        world.env.reset(seed=int(step))
        world.set_state(truth.states[row])
        world.advance(truth.actions[step].copy()[()])
        return bool(np.abs((world.positions(world.get_state()) - positions[row + 1]) / unit).max() < _SAME)

    rows = _starts(_episode_of_rows(episodes))
    steps = np.random.default_rng(0).integers(len(rows), size=_REPEATED_STEPS)
    is_random = not all(repeats(step, rows[step]) for step in steps)
    return _scales(positions, unit, episodes).model_copy(update={"restorable": True, "is_random": is_random})


def _scales(positions: Array, unit: Array, episodes: list[Episode]) -> Scales:
    """As on the robots: a quarter of the median step, and a radius that holds 95% of held-out states."""
    points, episode_of, rng = positions / unit, _episode_of_rows(episodes), np.random.default_rng(0)
    rows = _starts(episode_of)
    steps = np.linalg.norm(points[rows + 1] - points[rows], axis=1)
    if len(episodes) > 1:
        held_out = np.isin(episode_of, rng.permutation(len(episodes))[: -(-len(episodes) // 10)])
    else:
        held_out = np.arange(len(points)) >= len(points) * 9 // 10
    sample = points[rng.choice(np.flatnonzero(held_out), _HELD_OUT_STATES)]
    from scipy.spatial import KDTree  # slow to load, and most commands never get here

    distances = KDTree(points[~held_out], leafsize=32, balanced_tree=False).query(sample)[0]
    return Scales(
        unit=unit.tolist(),
        tolerance=float(np.median(steps[steps > 0])) / 4 if steps.any() else _SAME,
        violation_radius=max(float(np.quantile(distances, 0.95)), _SAME),
        restorable=False,
        is_random=False,
    )


def _spread(positions: Array) -> Array:
    spread = positions.std(axis=0)
    return np.where(spread > 1e-9 * np.abs(positions).max(axis=0), spread, 1.0)


def _episode_of_rows(episodes: list[Episode]) -> Array:
    return np.repeat(np.arange(len(episodes)), [len(episode) + 1 for episode in episodes])


def _starts(episode_of: Array) -> Array:
    return np.flatnonzero(np.diff(episode_of) == 0)
