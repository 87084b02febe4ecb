"""The environments of datasets that users made."""

from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

import af_envs  # noqa: F401  (registers the environments)
from af_datasets.errors import DatasetError

ARRAY_SPACES = (gym.spaces.Box, gym.spaces.Discrete, gym.spaces.MultiDiscrete, gym.spaces.MultiBinary)


def make_env(name: str | EnvSpec) -> gym.Env[Any, Any]:
    try:
        return gym.make(name)
    except (gym.error.Error, ImportError, AttributeError, TypeError, ValueError) as error:
        raise DatasetError(f"Cannot make the environment {getattr(name, 'id', name)}: {error}") from error


def check_spaces(env: gym.Env[Any, Any]) -> None:
    for space in (env.observation_space, env.action_space):
        if not isinstance(space, ARRAY_SPACES):
            raise DatasetError(
                f"A dataset cannot hold the space {space}. Flatten it with a Gymnasium wrapper first."
            )


def storable_spec(env: gym.Env[Any, Any]) -> EnvSpec | None:
    try:
        return env.spec if env.spec and env.spec.to_json() else None
    except (TypeError, ValueError):  # it holds a function or an array
        return None


def if_trusted(spec: EnvSpec | None) -> EnvSpec | None:
    """A spec names code to run, so one from somebody else's file counts only if it is registered here."""
    if spec is None or spec.id not in gym.registry:
        return None
    own = gym.registry[spec.id]
    wrappers = (getattr(gym.wrappers, wrapper.name, None) for wrapper in spec.additional_wrappers)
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
