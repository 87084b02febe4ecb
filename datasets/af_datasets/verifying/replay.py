"""Plays an episode's true actions again, and tells another platform's rounding from a wrong step."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.storage.episodes import Episode, Withheld
from af_datasets.storage.minari_files import are_frames
from af_datasets.types import Array
from af_envs.simulator import Simulator

# The most that one step may differ by, relative to 1 + |x|. MuJoCo's contacts magnify the last bit.
_ROUNDING = 1e-3
# Renderers differ along edges. As a mean over a frame, in shares of the full brightness.
_RENDERING = 0.02


@dataclass(frozen=True)
class Replay:
    gap: float  # the largest difference that rounding explains
    lost_at: int | None = None  # the first step that it does not explain
    drifted: bool = False  # rounding had built up by then, since the state could not be set

    @property
    def is_exact(self) -> bool:
        return self.gap == 0 and self.lost_at is None


def replay(
    env: gym.Env[Array, Any], episode: Episode, withheld: Withheld, *, of_catalog: bool, exactly: bool
) -> Replay:
    simulator = env.unwrapped if isinstance(env.unwrapped, Simulator) and withheld.states.size else None
    rendered = simulator is not None and are_frames(episode.observations)
    largest = 0.0
    for step, (observation, outcome_gap) in enumerate(_steps(env, simulator, episode, withheld, of_catalog)):
        stored = episode.observations[step]
        seen_gap = _frame_gap(observation, stored) if rendered else _gap(observation, stored)
        gap = max(seen_gap, outcome_gap)
        if (exactly and gap) or outcome_gap > _ROUNDING or seen_gap > (_RENDERING if rendered else _ROUNDING):
            return Replay(largest, step, drifted=simulator is None and largest > 0)
        largest = max(largest, gap)
    return Replay(largest)


def _steps(
    env: gym.Env[Array, Any],
    simulator: Simulator | None,
    episode: Episode,
    withheld: Withheld,
    of_catalog: bool,
) -> Iterator[tuple[Array, float]]:
    """Each observation, with how far the state, the reward and the ending are from the stored ones."""
    observation, _ = env.reset(seed=withheld.seed)
    # A recording sets the first state only where its demonstrator wanted another than the reset's.
    if simulator and (of_catalog or _gap(simulator.get_state(), withheld.states[0]) > _ROUNDING):
        simulator.set_state(withheld.states[0])
        observation = simulator.observe()
    yield observation, 0.0
    for step, action in enumerate(withheld.actions, start=1):
        observation, reward, terminated, _, _ = env.step(action)
        state_gap = _gap(simulator.get_state(), withheld.states[step]) if simulator else 0.0
        ends_alike = terminated == (episode.terminated and step == len(episode))
        yield observation, max(state_gap, _gap(reward, episode.rewards[step - 1])) if ends_alike else math.inf
        if simulator and state_gap:
            simulator.set_state(withheld.states[step])  # or the difference would grow with every step


def _gap(found: Any, stored: Any) -> float:
    if np.array_equal(found, stored):
        return 0.0
    if np.shape(found) != np.shape(stored) or stored.dtype.kind != "f" or not np.isfinite(found).all():
        return math.inf
    return float(np.max(np.abs(found - stored) / (1 + np.abs(stored))))


def _frame_gap(found: Array, stored: Array) -> float:
    if np.array_equal(found, stored):
        return 0.0
    return (
        float(np.abs(found.astype(np.int16) - stored).mean() / 255)
        if found.shape == stored.shape
        else math.inf
    )
