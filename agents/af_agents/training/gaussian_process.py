"""Gaussian-process regression, which learns more from a few labels than a network does.

The kernel is linear times (constant + RBF): a linear map whose coefficients may change smoothly from place to
place, as the map from a move to its action does. Each input has its own scale in both factors.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.common.checkpoint import storable
from af_agents.training.loop import minimise
from af_agents.training.networks import spread_of, tensor
from af_datasets.types import Array

MOST_EXAMPLES = 2000  # the cost grows with the cube of their number
_EXAMPLES_A_STEP = 256
_STEPS, _RATE = 100, 0.2
_SHRINKAGE = 0.3  # of each input's log scales toward the common ones
_LEAST_NOISE = 1e-4  # keeps the weights small enough for float32
_ROWS_AT_ONCE = 128


def _kernel(
    a: Any, b: Any, rbf: Any, linear: Any, bias: Any, constant: Any, exp: Callable[[Any], Any]
) -> Any:
    """Between the rows of two arrays, or of two tensors."""
    u, v = a * rbf, b * rbf
    nearness = exp(u @ v.T - (u * u).sum(1)[:, None] / 2 - (v * v).sum(1) / 2)
    return ((a * linear**2) @ b.T + bias) * (constant + nearness)


@storable
@dataclass(frozen=True)
class GaussianProcess:
    """Gives the posterior mean."""

    mean: Array
    spread: Array
    examples: Array  # standardised
    scales: list[Array]  # the kernel's
    weights: Array
    level: Array

    @classmethod
    def fit(cls, name: str, inputs: Array, targets: Array) -> "GaussianProcess":
        """The scales and the noise maximise the marginal likelihood of random subsets of the examples."""
        kept = np.linspace(0, len(inputs) - 1, min(len(inputs), MOST_EXAMPLES), dtype=int)
        inputs, targets = inputs[kept].astype(np.float64), targets[kept].astype(np.float64)
        mean, spread, level = inputs.mean(axis=0), spread_of(inputs), targets.mean(axis=0)
        unit = math.sqrt(targets.var(axis=0).mean()) or 1.0
        x, y = torch.tensor((inputs - mean) / spread), torch.tensor((targets - level) / unit)
        prior = _Prior(x.shape[1]).double()

        def loss_at(_: int) -> Tensor:
            batch = torch.randperm(len(x))[:_EXAMPLES_A_STEP]
            shrinkage = _SHRINKAGE * prior.own.square().sum() / (2 * len(x))
            return _negative_log_likelihood(prior(x[batch]), y[batch]) / len(batch) + shrinkage

        minimise(name, loss_at, [prior], _STEPS, _RATE)
        with torch.no_grad():
            weights = unit * torch.cholesky_solve(y, torch.linalg.cholesky(prior(x)))
            examples, solved, *scales = (
                part.float().contiguous().numpy(force=True) for part in (x, weights, *prior.scales())
            )
        return cls(mean, spread, examples, scales, solved, level)

    def __call__(self, *parts: Array) -> Array:
        inputs = ((np.hstack(parts) - self.mean) / self.spread).astype(np.float32)
        chunks = np.split(inputs, range(_ROWS_AT_ONCE, len(inputs), _ROWS_AT_ONCE))
        rbf, linear, bias, constant = self.scales
        return self.level + np.concatenate(
            [
                _kernel(chunk, self.examples, rbf, linear, bias, constant, _exp) @ self.weights
                for chunk in chunks
            ]
        )

    def differentiable(self) -> Callable[..., Tensor]:
        """The same function on tensors, for training a network through it."""
        mean, spread, examples, weights, level, rbf, linear, bias, constant = map(
            tensor, (self.mean, self.spread, self.examples, self.weights, self.level, *self.scales)
        )

        def forward(*parts: Tensor) -> Tensor:
            inputs = (torch.cat(parts, dim=-1) - mean) / spread
            return level + _kernel(inputs, examples, rbf, linear, bias, constant, torch.exp) @ weights

        return forward


def _exp(exponents: Array) -> Array:
    # Far below this the results are denormal numbers, which are slow.
    return np.exp(exponents.clip(-50, 0, out=exponents), out=exponents)


class _Prior(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.common = nn.Parameter(torch.full((2, 1), -math.log(size) / 2))
        self.own = nn.Parameter(torch.zeros(2, size))
        self.levels = nn.Parameter(torch.tensor([-2.0, -1.0]))
        # From too little noise, the RBF would narrow until it stood in for the noise, and never recover.
        self.log_noise = nn.Parameter(torch.tensor(-0.5))

    def scales(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        (rbf, linear), (bias, constant) = (self.common + self.own).exp(), self.levels.exp()
        return rbf, linear, bias, constant

    def forward(self, x: Tensor) -> Tensor:
        """The covariance of the noisy targets."""
        noise = self.log_noise.exp() + _LEAST_NOISE
        return _kernel(x, x, *self.scales(), torch.exp) + noise * torch.eye(len(x))


def _negative_log_likelihood(covariance: Tensor, y: Tensor) -> Tensor:
    """Its gradient is written out, which is several times as fast as differentiating the factorisation."""
    with torch.no_grad():
        root = torch.linalg.cholesky(covariance)
        precision = torch.cholesky_inverse(root)
        weights = precision @ y
        value = (y * weights).sum() / 2 + y.shape[1] * root.diagonal().log().sum()
        gradient = (y.shape[1] * precision - weights @ weights.T) / 2
    return value + (gradient * (covariance - covariance.detach())).sum()
