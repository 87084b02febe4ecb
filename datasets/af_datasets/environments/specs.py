"""The environments of datasets that users made."""

from dataclasses import replace
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, WrapperSpec

import af_envs  # noqa: F401  (registers the environments)
from af_datasets.environments.flattening import FlattenNumbers
from af_datasets.environments.normalising import FrozenStatistics, frozen_statistics
from af_datasets.errors import DatasetError

ARRAY_SPACES = (gym.spaces.Box, gym.spaces.Discrete, gym.spaces.MultiDiscrete, gym.spaces.MultiBinary)
_MONITOR = "stable_baselines3.common.monitor:Monitor"
_STEPS_WITHOUT_A_LIMIT = 1000
_OWN_WRAPPERS = {wrapper.__name__: wrapper for wrapper in (FlattenNumbers, FrozenStatistics)}


def make_env(name: str | EnvSpec) -> gym.Env[Any, Any]:
    try:
        return gym.make(name if isinstance(name, str) else _unmonitored(name))
    except (gym.error.Error, ImportError, AttributeError, TypeError, ValueError) as error:
        raise DatasetError(f"Cannot make the environment {getattr(name, 'id', name)}: {error}") from error


def _unmonitored(spec: EnvSpec) -> EnvSpec:
    """Gymnasium cannot rebuild stable-baselines3's Monitor, which only keeps statistics."""
    kept = tuple(wrapper for wrapper in spec.additional_wrappers if wrapper.entry_point != _MONITOR)
    return replace(spec, additional_wrappers=kept)


def horizon_of(env: gym.Env[Any, Any]) -> int:
    limits = [
        layer._max_episode_steps for layer in layers_of(env) if isinstance(layer, gym.wrappers.TimeLimit)
    ]
    return min(limits, default=(env.spec and env.spec.max_episode_steps) or _STEPS_WITHOUT_A_LIMIT)


def layers_of(env: gym.Env[Any, Any]) -> list[gym.Env[Any, Any]]:
    """From the bare environment to the outermost wrapper."""
    return [*layers_of(env.env), env] if isinstance(env, gym.Wrapper) else [env]


def check_spaces(env: gym.Env[Any, Any]) -> None:
    for space in (env.observation_space, env.action_space):
        if not isinstance(space, ARRAY_SPACES):
            raise DatasetError(
                f"A dataset cannot hold the space {space}. Flatten it with a Gymnasium wrapper first."
            )


def storable_spec(spec: EnvSpec | None) -> EnvSpec | None:
    try:
        return spec if spec and spec.to_json() else None
    except (TypeError, ValueError):  # it holds a function or an array
        return None


def stated_spec(env: gym.Env[Any, Any]) -> EnvSpec | None:
    """What makes this environment again in another process, if Gymnasium knows."""
    spec = storable_spec(env.spec and _unmonitored(env.spec))
    return spec if spec and all(wrapper.kwargs is not None for wrapper in spec.additional_wrappers) else None


def guessed_spec(env: gym.Env[Any, Any]) -> EnvSpec | None:
    """Where Gymnasium does not know a class's path or arguments, it gets its own path and no arguments."""

    def path_of(part: object) -> str:
        return f"{type(part).__module__}:{type(part).__qualname__}"

    world, *wrappers = layers_of(env)
    listed = tuple(
        WrapperSpec(type(wrapper).__name__, path_of(wrapper), getattr(wrapper, "_saved_kwargs", None))
        for wrapper in wrappers
    )
    spec = _unmonitored(env.spec or EnvSpec("Unregistered-v0", additional_wrappers=listed))
    spec = replace(
        spec,
        entry_point=spec.entry_point if isinstance(spec.entry_point, str) else path_of(world),
        additional_wrappers=tuple(
            replace(part, kwargs=part.kwargs or {}) for part in spec.additional_wrappers
        ),
    )
    paths = [spec.entry_point, *(wrapper.entry_point for wrapper in spec.additional_wrappers)]
    return None if any(str(path).startswith("__main__:") for path in paths) else storable_spec(spec)


def with_statistics(spec: EnvSpec, env: gym.Env[Any, Any]) -> EnvSpec:
    """Gymnasium's spec holds a normaliser's arguments, but not what it has learnt."""
    statistics = frozen_statistics(env)
    restoring = (FrozenStatistics.wrapper_spec(statistics=statistics),) if statistics else ()
    return replace(spec, additional_wrappers=spec.additional_wrappers + restoring)


def if_trusted(spec: EnvSpec | None) -> EnvSpec | None:
    """A spec names code to run, so one from somebody else's file counts only if it is registered here."""
    if spec is None or spec.id not in gym.registry:
        return None
    own = gym.registry[spec.id]
    wrappers = (
        _OWN_WRAPPERS.get(part.name) or getattr(gym.wrappers, part.name, None)
        for part in spec.additional_wrappers
    )
    expected = [
        f"{wrapper.__module__}:{wrapper.__name__}" if isinstance(wrapper, type) else None
        for wrapper in wrappers
    ]
    same_code = (spec.entry_point, spec.vector_entry_point) == (own.entry_point, own.vector_entry_point)
    return (
        spec
        if same_code and expected == [wrapper.entry_point for wrapper in spec.additional_wrappers]
        else None
    )
