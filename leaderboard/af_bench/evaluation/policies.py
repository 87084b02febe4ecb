"""What `validate` and `test` take as a policy, behind the interface of an agent."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from af_bench.errors import BenchError
from af_datasets.recording.players import predicting
from af_datasets.types import Array


class FunctionPolicy:
    def __init__(self, function: Callable[[Array], Any]) -> None:
        self.act = function


class ModelPolicy:
    """A stable-baselines3 model's deterministic actions. Copies share the model itself."""

    def __init__(self, model: Any, normaliser: Any = None) -> None:
        self.model_class, self._new_policy = type(model), predicting(model, normaliser).new_policy
        self.online_steps = getattr(model, "num_timesteps", 0)

    def reset(self) -> None:
        self._policy = self._new_policy(np.random.default_rng(0))

    def act(self, observation: Array) -> Any:
        return self._policy(observation)


def as_agent(policy: Any) -> Any:
    match policy:
        case type():
            pass
        case agent if hasattr(agent, "act"):
            return agent
        case (model, normaliser) if _is_model(model) and hasattr(normaliser, "normalize_obs"):
            return ModelPolicy(model, normaliser)
        case model if _is_model(model):
            return ModelPolicy(model)
        case function if callable(function):
            return FunctionPolicy(function)
    raise BenchError(
        "A policy is an object with act(observation), a function of the observation, or a stable-baselines3 "
        f"model, not {policy!r}."
    )


def code_of(agent: Any) -> Any:
    """The function or class in which it is written."""
    if isinstance(agent, FunctionPolicy):
        function = agent.act.func if isinstance(agent.act, partial) else agent.act
        function = getattr(function, "__self__", function)
        return function if hasattr(function, "__qualname__") else type(function)
    return agent.model_class if isinstance(agent, ModelPolicy) else type(agent)


def _is_model(thing: Any) -> bool:
    predict = getattr(thing, "predict", None)
    return inspect.ismethod(predict) and "deterministic" in inspect.signature(predict).parameters
