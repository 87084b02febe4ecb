"""Whatever a user passes to `record` as a demonstrator, behind one interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.errors import DatasetError
from af_envs.robots.policy import NoisyPolicy
from af_envs.simulator import Demonstrator, Simulator, simulator_of


@dataclass(frozen=True)
class Player:
    act: Callable[[Any, np.random.Generator], Any]  # from the environment's own observation
    own: Demonstrator | None = None  # one of the package's, which picks its start and its length


def players_of(demonstrators: Sequence[Any] | Mapping[str, Any], env: gym.Env[Any, Any]) -> dict[str, Player]:
    if not isinstance(demonstrators, Sequence | Mapping) or not demonstrators:
        raise DatasetError("Pass the demonstrators as a list or a dict, with at least one in it.")
    named = demonstrators.items() if isinstance(demonstrators, Mapping) else enumerate(demonstrators)
    return {str(name): _player(name, demonstrator, env) for name, demonstrator in named}


def _player(name: object, demonstrator: Any, env: gym.Env[Any, Any]) -> Player:
    match demonstrator:
        case (model, normaliser) if hasattr(model, "predict") and hasattr(normaliser, "normalize_obs"):
            return _predicting(model, normaliser)
        case model if hasattr(model, "predict"):
            return _predicting(model, getattr(model, "get_vec_normalize_env", lambda: None)())
        case own if hasattr(own, "begin") and hasattr(own, "act"):
            return _own(name, own, env)
        case function if callable(function):
            return Player(lambda observation, _: function(observation))
    raise DatasetError(
        f"Demonstrator {name} is neither a function, a model with predict(), a (model, VecNormalize) pair "
        "nor one of env.unwrapped.demonstrators()."
    )


def _predicting(model: Any, normaliser: Any) -> Player:
    def act(observation: Any, _: np.random.Generator) -> Any:
        # Unlike a step through it, this leaves the VecNormalize's statistics alone.
        seen = observation if normaliser is None else normaliser.normalize_obs(observation)
        return model.predict(seen, deterministic=True)[0]

    return Player(act)


def _own(name: object, demonstrator: Demonstrator, env: gym.Env[Any, Any]) -> Player:
    if not isinstance(env.unwrapped, Simulator):
        raise DatasetError(
            f"Demonstrator {name} reads the state of an af-envs environment, and {env} is none."
        )
    simulator = simulator_of(env)
    if isinstance(demonstrator, NoisyPolicy):
        # It may come from another instance, which it would go on looking at.
        demonstrator = replace(
            demonstrator, observe=simulator.state_observation, get_state=simulator.get_state
        )
    return Player(lambda _, rng: demonstrator.act(simulator.get_state(), rng), demonstrator)
