"""Checks, by playing in it, that the environment which evaluation will make is the one that was recorded."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from af_datasets.environments.flattening import numbers_of
from af_datasets.environments.restoring import restorable
from af_datasets.environments.specs import horizon_of, make_env
from af_datasets.errors import DatasetError
from af_datasets.storage.episodes import Episode
from af_datasets.types import Array
from af_envs.simulator import simulator_of

# Two sets of 20 draws from one distribution fail to overlap with a probability of 1.5e-11.
_REPEATS = 20
_REPEATED_STEPS = 200
_COPIES = 8


@dataclass(frozen=True)
class Script:
    """What it takes to play an episode again."""

    seed: int
    start: Array | None  # the simulator state, if the demonstrator chose one
    actions: Array

    def cut(self, steps: int) -> "Script":
        return replace(self, actions=self.actions[:steps])


class _Range:
    """The lowest and highest value of each coordinate, at the steps that every repeat reached."""

    def __init__(self) -> None:
        self.low = self.high = np.empty((0, 0))

    def add(self, rows: list[Array]) -> None:
        low, high = (self.low, self.high) if self.low.size else (np.array(rows),) * 2
        steps = min(len(low), len(rows))
        self.low, self.high = np.minimum(low[:steps], rows[:steps]), np.maximum(high[:steps], rows[:steps])

    def narrow(self, other: "_Range") -> None:
        """To the part that it shares with the other."""
        steps = slice(min(len(self.low), len(other.low)))
        self.low = np.maximum(self.low[steps], other.low[steps])
        self.high = np.minimum(self.high[steps], other.high[steps])

    def is_apart(self, other: "_Range") -> bool:
        steps = slice(min(len(self.low), len(other.low)))
        return bool(np.any((self.high[steps] < other.low[steps]) | (other.high[steps] < self.low[steps])))


def remake(spec: EnvSpec) -> gym.Env[Any, Any]:
    """Through JSON, as a later process gets it, but without opening a window."""
    stored = EnvSpec.from_json(spec.to_json())
    if stored.kwargs.get("render_mode") == "human":
        stored.kwargs["render_mode"] = None
    return make_env(stored)


def first_unrepeated(
    remade: gym.Env[Any, Any], env: gym.Env[Any, Any], scripts: list[Script], episodes: list[Episode]
) -> Script | None:
    """The first episode recorded in `env` that comes out differently in `remade`."""
    if _interface(remade) != _interface(env):
        return scripts[0].cut(0)
    if restorable(remade):
        remade.reset(seed=0)  # as the recording began, for an environment that counts its resets
    for script, episode in zip(scripts, episodes, strict=True):
        outcomes = _outcomes(remade, script)
        for step, reward in enumerate([0.0, *episode.rewards]):
            recorded = _row(episode.observations[step], reward, episode.terminated and step == len(episode))
            if not np.array_equal(next(outcomes, []), recorded):
                return script.cut(max(step, _REPEATED_STEPS))
    return None


def refuse_drifting_wrappers(remade: gym.Env[Any, Any], script: Script) -> None:
    """What the bare environment carries from one episode to the next is part of the task, and is allowed."""
    script = script.cut(_REPEATED_STEPS)
    twice = _range(remade, script, repeats=2)
    if np.array_equal(twice.low, twice.high):
        return
    (early, bare_early), (late, bare_late) = (_ranges_outside_and_inside(remade, script) for _ in range(2))
    if early.is_apart(late) and not bare_early.is_apart(bare_late):
        raise DatasetError(
            f"A wrapper of {remade} changes the observations or rewards from one episode to the next, as "
            "running statistics do, so evaluation would not see the recorded scale. Give it fixed values as "
            "arguments, or record without it."
        )


def refuse_changes(env: gym.Env[Any, Any], spec: EnvSpec, script: Script) -> None:
    """Refuses an environment that differs from its copies by more than the copies' own variation."""
    recorded, shared, interfaces = _range(env, script), None, []
    for _ in range(_COPIES):
        with remake(spec) as remade:
            interfaces.append(_interface(remade))
            if interfaces[-1] != interfaces[0]:
                return
            for outcomes in (_range(remade, script), _range(remade, script)):
                if interfaces[0] == _interface(env) and not outcomes.is_apart(recorded):
                    return  # it is only noisy
                shared = shared or outcomes
                if outcomes.is_apart(shared):
                    return  # its constructor draws at random, or it changes between episodes by itself
                shared.narrow(outcomes)
    raise DatasetError(
        f"{env} behaves differently when it is made again from its spec, so evaluation would not match the "
        "data. An attribute of it or of a wrapper was probably changed after construction. Pass that value "
        "as an argument of gym.make, or of a wrapper with gymnasium.utils.RecordConstructorArgs."
    )


def _interface(env: gym.Env[Any, Any]) -> object:
    return env.observation_space, env.action_space, horizon_of(env)


def _range(env: gym.Env[Any, Any], script: Script, repeats: int = _REPEATS) -> _Range:
    outcomes = _Range()
    for _ in range(repeats):
        outcomes.add(list(_outcomes(env, script)))
    return outcomes


def _ranges_outside_and_inside(remade: gym.Env[Any, Any], script: Script) -> tuple[_Range, _Range]:
    """Of what comes out of the wrappers, and of what the bare environment gives them in the same repeats."""
    bare: Any = remade.unwrapped
    outside, inside, rows = _Range(), _Range(), list[Array]()
    reset, step, numbers = bare.reset, bare.step, numbers_of(bare.observation_space)

    def watched_reset(**arguments: Any) -> Any:
        observation, info = reset(**arguments)
        rows.append(_row(numbers(observation), 0.0, False))
        return observation, info

    def watched_step(action: Any) -> Any:
        observation, reward, terminated, truncated, info = step(action)
        rows.append(_row(numbers(observation), float(reward), terminated))
        return observation, reward, terminated, truncated, info

    bare.reset, bare.step = watched_reset, watched_step
    for _ in range(_REPEATS):
        outside.add(list(_outcomes(remade, script)))
        inside.add(rows)
        rows.clear()
    bare.reset, bare.step = reset, step
    return outside, inside


def _outcomes(env: gym.Env[Any, Any], script: Script) -> Iterator[Array]:
    observation, _ = env.reset(seed=script.seed)
    if script.start is not None:
        simulator_of(env).set_state(script.start)
        observation = simulator_of(env).observe()
    yield _row(observation, 0.0, False)
    for action in script.actions:
        observation, reward, terminated, truncated, _ = env.step(action.copy()[()])
        yield _row(observation, float(reward), terminated)
        if terminated or truncated:
            return


def _row(observation: Any, reward: float, terminated: bool) -> Array:
    return np.append(observation, [reward, bool(terminated)])
