"""Where the baselines train and what they leave behind. None of it changes what they learn on a device."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


@dataclass(frozen=True)
class TrainingOptions:
    device: str = "cpu"
    progress: Progress = lambda description, total: nullcontext(lambda amount: None)
    record: Callable[[str, int, float], None] = lambda stage, step, loss: None
    snapshots: Path | None = None  # must belong to one agent, settings, dataset, grounding and seed
    encoders: Path | None = None  # must belong to one dataset
    seconds_saved: list[float] = field(default_factory=list)  # what encoders from the cache took to train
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
