"""What training runs under: its device, its seed, and where it leaves curves and snapshots.

The harness sets these for agents that need no torch too, so torch is imported late.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from af_agents.errors import AgentError
from af_datasets.types import Array

Arrays = dict[str, Array]
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


@dataclass(frozen=True)
class TrainingOptions:
    """None of these changes what is learned on a device."""

    device: str = "cpu"
    progress: Progress = lambda description, total: nullcontext(lambda amount: None)
    record: Callable[[str, int, float], None] = lambda stage, step, loss: None
    snapshots: Path | None = None  # must belong to one agent, settings, dataset, grounding and seed
    encoders: Path | None = None  # must belong to one dataset
    once: Callable[[str, Callable[[], Arrays]], Arrays] = lambda name, work: work()
    seconds_saved: list[float] = field(default_factory=list)  # what the work from a cache took at first
    _begun: Counter[str] = field(default_factory=Counter)

    def stage_name(self, name: str) -> str:
        """Numbers the members of an ensemble."""
        self._begun[name] += 1
        return name if self._begun[name] == 1 else f"{name} {self._begun[name]}"

    @contextmanager
    def applied(self) -> Iterator[None]:
        token = _APPLIED.set(self)
        try:
            yield
        finally:
            _APPLIED.reset(token)


_APPLIED: ContextVar[TrainingOptions | None] = ContextVar("training options", default=None)


def current_options() -> TrainingOptions:
    return _APPLIED.get() or TrainingOptions()


def log(step: int, **numbers: Any) -> None:
    """Add a point to each of these curves, as in `log(step, loss=loss)`. Outside a run it does nothing."""
    for name, number in numbers.items():
        try:
            point = int(step), float(number.item() if hasattr(number, "item") else number)
        except (TypeError, ValueError, RuntimeError, OverflowError):
            warnings.warn(
                f"log takes one number for the step and for {name}, so it left that out.", stacklevel=2
            )
        else:
            current_options().record(name, *point)


def once(name: str, work: Callable[[], Mapping[str, Any]]) -> Arrays:
    """What `work` gives, such as a network's `state_dict()`, as NumPy arrays. It must need no label.

    The harness does the work once for a dataset and a seed, and hands the arrays to the other label budgets.
    """

    def arrays() -> Arrays:
        given = work()
        if not isinstance(given, Mapping):
            raise AgentError(
                f"The work of once({name!r}) must give a dict of arrays, not {type(given).__name__}."
            )
        found = {
            key: np.array(part.numpy(force=True) if hasattr(part, "requires_grad") else part)
            for key, part in given.items()
        }
        if odd := [
            key for key, part in found.items() if part.dtype.kind not in "biufc" or type(key) is not str
        ]:
            raise AgentError(
                f"once({name!r}) keeps only arrays of numbers under names, and {odd[0]!r} is none."
            )
        return found

    return current_options().once(name, arrays)


def device() -> str:
    """Where the run asks an agent to train: cpu, cuda or cuda:N. Outside a run, cpu."""
    asked = current_options().device
    if asked != "auto":
        return asked
    return resolve_device(asked) if find_spec("torch") else "cpu"


def resolve_device(name: str) -> str:
    import torch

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
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Decayed weights and idle units' moments become so small that some processors slow down on them."""
    import torch

    was_on = not torch.tensor(1e-30, device="cpu").mul(1e-10)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_on)


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Seeds torch and makes new tensors on the device. The caller's random state stays as it was."""
    import torch

    place = torch.device(resolve_device(current_options().device))
    on_gpu = place.type == "cuda"
    gpus = list(range(torch.cuda.device_count())) if on_gpu else []
    with one_thread(), torch.random.fork_rng(gpus), place if on_gpu else nullcontext():
        (torch.manual_seed if on_gpu else torch.default_generator.manual_seed)(int(seed))
        yield np.random.default_rng(seed)
