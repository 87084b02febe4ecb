"""Trained demonstrators: small networks stored as plain arrays and run in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from af_envs.arrays import Array

FORMAT_VERSION = 1
WEIGHTS = Path(__file__).parent / "weights"
_CLIP = 10.0  # as in SB3's VecNormalize


@dataclass(frozen=True)
class Policy:
    mean: Array
    scale: Array
    layers: list[Array]  # each a weight matrix with the bias as its last row; tanh between them

    def __call__(self, observation: Array) -> Array:
        hidden = np.minimum(np.maximum((observation - self.mean) / self.scale, -_CLIP), _CLIP)
        for layer in self.layers[:-1]:
            hidden = np.tanh(hidden @ layer[:-1] + layer[-1])
        return hidden @ self.layers[-1][:-1] + self.layers[-1][-1]

    def write(self, file: Path | BinaryIO) -> None:
        layers = [layer.astype(np.float32) for layer in self.layers]
        np.savez(file, *layers, mean=self.mean, scale=self.scale, format_version=FORMAT_VERSION)

    @classmethod
    def read(cls, path: Path) -> "Policy":
        with np.load(path, allow_pickle=False) as file:
            layers = [file[name].astype(np.float64) for name in sorted(file) if name.startswith("arr_")]
            return cls(file["mean"], file["scale"], layers)


@dataclass(frozen=True)
class NoisyPolicy:
    """A policy as a demonstrator. It starts where the environment does."""

    policy: Callable[[Array], Array]
    observe: Callable[[], Array]
    get_state: Callable[[], Array]
    limit: Array
    noise: float  # of the action's limit
    max_steps: int = 1000

    def begin(self, rng: np.random.Generator) -> Array:
        return self.get_state()

    def act(self, state: Array, rng: np.random.Generator) -> Array:
        wanted = np.minimum(np.maximum(self.policy(self.observe()), -self.limit), self.limit)
        action = wanted + self.noise * self.limit * rng.standard_normal(len(self.limit))
        return np.minimum(np.maximum(action, -self.limit), self.limit).astype(np.float32)
