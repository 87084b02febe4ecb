"""The device and the random state that training runs with."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch

from af_agents.errors import AgentError
from af_agents.training.options import current_options


def resolve_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and int(name.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise AgentError(
            f"torch sees {torch.cuda.device_count()} CUDA devices, and no {name}. Use --device cpu."
        )
    return name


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
    """Seeds torch and makes new tensors on the device. The caller's random state stays as it was."""
    device = torch.device(resolve_device(current_options().device))
    on_gpu = device.type == "cuda"
    gpus = list(range(torch.cuda.device_count())) if on_gpu else []
    with one_thread(), torch.random.fork_rng(gpus), device if on_gpu else nullcontext():
        (torch.manual_seed if on_gpu else torch.default_generator.manual_seed)(int(seed))
        yield np.random.default_rng(seed)


def generator() -> torch.Generator:
    """The source of random numbers for new tensors."""
    device = torch.empty(0).device
    return torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator
