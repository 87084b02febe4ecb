"""Small networks: trained in torch, then kept and run as NumPy arrays."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from af_agents.errors import AgentError
from af_agents.storable import storable
from af_datasets.types import Array

BATCH = 256
_ROWS_AT_ONCE = 4096


@storable
@dataclass(frozen=True)
class MLP:
    weights: list[Array]
    biases: list[Array]

    def __call__(self, *parts: Array) -> Array:
        inputs = np.hstack(parts, dtype=np.float32)
        chunks = np.split(inputs, range(_ROWS_AT_ONCE, len(inputs), _ROWS_AT_ONCE))
        return np.concatenate([self._forward(chunk) for chunk in chunks])

    def _forward(self, hidden: Array) -> Array:
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            hidden = np.maximum(hidden @ weight + bias, 0)
        return hidden @ self.weights[-1] + self.biases[-1]


class Net(nn.Module):
    """A ReLU network that standardises its inputs as `examples` suggest."""

    def __init__(self, examples: Array, outputs: int, hidden: tuple[int, ...] = (128, 128)) -> None:
        super().__init__()
        spread = examples.std(axis=0)
        self.mean, self.scale = tensor(examples.mean(axis=0)), tensor(np.where(spread > 1e-6, spread, 1.0))
        self.layers = [nn.Linear(*pair) for pair in pairwise((examples.shape[1], *hidden, outputs))]
        self._registered = nn.ModuleList(self.layers)

    def forward(self, *parts: Tensor) -> Tensor:
        hidden = (torch.cat(parts, dim=-1) - self.mean) / self.scale
        for layer in self.layers[:-1]:
            hidden = layer(hidden).relu()
        return self.layers[-1](hidden)

    def frozen(self) -> MLP:
        weights = [layer.weight.detach().numpy().T.copy() for layer in self.layers]
        biases = [layer.bias.detach().numpy().copy() for layer in self.layers]
        weights[0] /= self.scale.numpy()[:, None]
        biases[0] -= self.mean.numpy() @ weights[0]
        return MLP(weights, biases)


def tensor(array: Array) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums depend on how threads split them, so a seed's result would depend on the machine's cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Seeds torch for the block, and leaves the caller's random state as it was."""
    with one_thread(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield np.random.default_rng(seed)


def minimise(
    loss_at: Callable[[int], Tensor], modules: Iterable[nn.Module], steps: int, learning_rate: float = 3e-3
) -> None:
    """Adam with a learning rate that falls linearly to zero."""
    optimiser = torch.optim.Adam([p for module in modules for p in module.parameters()], fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = learning_rate * (1 - step / steps)
        loss = loss_at(step)
        if not torch.isfinite(loss):
            raise AgentError(f"Training diverged at step {step}. Check the data for huge or missing values.")
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()


def regress(inputs: Array, targets: Array, steps: int, hidden: tuple[int, ...] = (128, 128)) -> MLP:
    net = Net(inputs, targets.shape[1], hidden)
    x, y = tensor(inputs), tensor(targets)

    def loss_at(_: int) -> Tensor:
        batch = torch.randint(len(x), (BATCH,))
        return nn.functional.mse_loss(net(x[batch]), y[batch])

    minimise(loss_at, [net], steps)
    return net.frozen()
