"""Keeps the statistics of Gymnasium's normalisers. Stored datasets name this module, so it cannot move."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import NormalizeObservation, NormalizeReward
from gymnasium.wrappers.utils import RunningMeanStd

from af_datasets.errors import DatasetError

_Normaliser = NormalizeObservation[Any, Any, Any] | NormalizeReward[Any, Any]
_MOMENTS = ("mean", "var")


class FrozenStatistics(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Gives the normalisers below it the statistics that `frozen_statistics` read, and freezes them."""

    def __init__(self, env: gym.Env[Any, Any], statistics: list[dict[str, Any]]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, statistics=statistics)
        gym.Wrapper.__init__(self, env)
        for normaliser, stored in zip(_normalisers(env), statistics, strict=True):
            normaliser.update_running_mean = False
            for name in _MOMENTS:
                values, dtype = stored[name]
                setattr(_running(normaliser), name, np.array(values, dtype))


def frozen_statistics(env: gym.Env[Any, Any]) -> list[dict[str, Any]]:
    """Each normaliser's mean and variance as JSON values, with the dtype that decides how it rounds."""
    statistics = []
    for normaliser in _normalisers(env):
        if normaliser.update_running_mean:
            raise DatasetError(
                f"{type(normaliser).__name__} is still updating its statistics, so the data and the "
                "evaluation would have different scales. Freeze it with `update_running_mean = False`, or "
                "record without it."
            )
        moments = {name: np.asarray(getattr(_running(normaliser), name)) for name in _MOMENTS}
        statistics.append({name: [array.tolist(), array.dtype.name] for name, array in moments.items()})
    return statistics


def _normalisers(env: gym.Env[Any, Any]) -> list[_Normaliser]:
    inner = _normalisers(env.env) if isinstance(env, gym.Wrapper) else []
    return [*inner, env] if isinstance(env, NormalizeObservation | NormalizeReward) else inner


def _running(normaliser: _Normaliser) -> RunningMeanStd:
    return normaliser.obs_rms if isinstance(normaliser, NormalizeObservation) else normaliser.return_rms
