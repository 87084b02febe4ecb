"""Whatever a user passes to `record` as a demonstrator, behind one interface."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from af_datasets.errors import DatasetError
from af_envs.robots.policy import NoisyPolicy
from af_envs.simulator import Demonstrator, Simulator, simulator_of

Policy = Callable[[Any], Any]  # from the environment's own observation to an action


@dataclass(frozen=True)
class Player:
    new_policy: Callable[[np.random.Generator], Policy]  # for one episode, with an empty memory
    own: Demonstrator | None = None  # one of the package's, which picks its start and its length


def players_of(demonstrators: Sequence[Any] | Mapping[str, Any], env: gym.Env[Any, Any]) -> dict[str, Player]:
    if not isinstance(demonstrators, Sequence | Mapping) or not demonstrators:
        raise DatasetError("Pass the demonstrators as a list or a dict, with at least one in it.")
    named = demonstrators.items() if isinstance(demonstrators, Mapping) else enumerate(demonstrators)
    return {str(name): _player(name, demonstrator, env) for name, demonstrator in named}


def _player(name: object, demonstrator: Any, env: gym.Env[Any, Any]) -> Player:
    match demonstrator:
        case (model, normaliser) if hasattr(model, "predict") and hasattr(normaliser, "normalize_obs"):
            return predicting(model, normaliser)
        case model if hasattr(model, "predict"):
            return predicting(model)
        case own if hasattr(own, "begin") and hasattr(own, "act"):
            return _own(name, own, env)
        case function if callable(function):
            return Player(lambda _: function)
    raise DatasetError(
        f"Demonstrator {name} is neither a function, a model with predict(), a (model, VecNormalize) pair "
        "nor one of env.unwrapped.demonstrators()."
    )


def predicting(model: Any, normaliser: Any = None) -> Player:
    """A model with stable-baselines3's `predict`, behind its own VecNormalize unless another is given."""
    if normaliser is None:
        normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()
    try:
        # The first parameter is the observation, even where it is called `state`.
        parameters = list(inspect.signature(model.predict).parameters.values())[1:]
    except ValueError:  # a compiled method may have no signature
        parameters = []
    named = {parameter.name for parameter in parameters}
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)

    def new_policy(_: np.random.Generator) -> Policy:
        memory: dict[str, Any] = {"state": None, "episode_start": np.array([True])}

        def act(observation: Any) -> Any:
            # Unlike a step through it, this leaves the VecNormalize's statistics alone.
            seen = observation if normaliser is None else normaliser.normalize_obs(observation)
            # A predict(**kwargs) may hand them to a narrower one, so it must first return a state.
            wanted = memory.keys() if takes_any and memory["state"] is not None else named & memory.keys()
            action, *rest = model.predict(seen, deterministic=True, **{key: memory[key] for key in wanted})
            memory.update(state=rest[0] if rest else None, episode_start=np.array([False]))
            return action

        return act

    return Player(new_policy)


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
    return Player(lambda rng: lambda _: demonstrator.act(simulator.get_state(), rng), demonstrator)
