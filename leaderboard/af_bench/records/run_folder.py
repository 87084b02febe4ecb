"""The folder of one run. It never loses an earlier result, and never pairs a result with other traces."""

import json
import re
import shutil
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from af_agents import Saveable
from af_agents.common.baseline import Baseline
from af_bench.evaluation.guards import agent_code, optional
from af_bench.records import curves, traces
from af_bench.records.folders import RESULT_FILE, disk_errors, writable
from af_bench.records.results import Result, as_json
from af_bench.records.traces import Trace
from af_datasets.progress import say
from af_datasets.types import atomic_write

_CHECKPOINT = "checkpoints/agent-seed-{}"
# All that a run writes. Anything else in its folder is the user's, and stays.
_PATTERNS = (
    *(RESULT_FILE, curves.FILE_NAME, "rollout.gif", "graph.png"),
    *(name.format("[0-9]*") for name in (_CHECKPOINT, curves.EVENTS)),
)


class RunFolder:
    """`stated` holds the keys that tell this run from another, such as its settings."""

    def __init__(self, path: Path, stated: Result) -> None:
        self._asked, self._stated = path, stated
        self._aside: Path | None = None
        self._announced = False

    def __enter__(self) -> Self:
        with disk_errors(self._asked):
            self._claim()
            try:
                self._clear()
            except OSError:
                self.__exit__()
                raise
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            curves.sort_by_seed(self.path)
            with disk_errors(self._shown):
                self._settle()
        finally:
            self._lock.release()

    @property
    def result_path(self) -> Path:
        """As the user named it."""
        return self._shown / RESULT_FILE

    def keep(self, result: Result, seed: int, trace: Trace | None) -> None:
        """The result so far, which has gained this seed. Both files are whole before either is in place."""
        trace_path = traces.path_of(self.path / traces.FOLDER, seed)
        earned = {part["seed"]: part["return"] for part in result["seeds"]}[seed]
        with disk_errors(self._shown, f" Seed {seed}, with a return of {earned}, is not."):
            try:
                with atomic_write(self.path / RESULT_FILE) as document:
                    document.write(f"{as_json(result)}\n".encode())
                    document.flush()
                    if trace:
                        trace.write(trace_path)
            except OSError:
                trace_path.unlink(missing_ok=True)
                raise
        if not result["seeds_missing"]:
            say(f"Wrote {self.result_path}")

    def _claim(self) -> None:
        for number in count():
            self._shown = self._asked / "alongside" / str(number) if number else self._asked
            self.path = writable(self._shown).absolute()  # an agent may change the working folder
            self._lock = FileLock(self.path / ".lock")
            with suppress(Timeout):
                self._lock.acquire(timeout=0)
                break
        if number:
            say(f"Another run is writing to {self._asked}, so this one goes to {self._shown}")

    def _clear(self) -> None:
        if not (self.path / RESULT_FILE).exists():
            self._clear_unfinished()
            return
        earlier, self._aside = _read(self.path / RESULT_FILE), new_shelf(self.path, "earlier")
        _move(self.path, self._aside)
        if any(earlier.get(key) != value for key, value in self._stated.items()):
            self._announce("has other code, settings, labels or data")

    def _clear_unfinished(self) -> None:
        """The files of a run that finished no seed. A trained agent among them is worth keeping."""
        if any(self.path.glob(_CHECKPOINT.format("[0-9]*"))):
            _move(self.path, shelf := new_shelf(self.path, "unfinished"))
            say(f"A checkpoint without a result is now in {self._shown / shelf.relative_to(self.path)}")
        _remove(self.path)

    def _settle(self) -> None:
        if self._aside is None:
            return
        if not (self.path / RESULT_FILE).exists():
            self._clear_unfinished()
            _move(self._aside, self.path)
            if self._announced:
                say(f"This run has no result, so the earlier one is back in {self._shown}")
        elif _untimed(_read(self._aside / RESULT_FILE)) == _untimed(_read(self.path / RESULT_FILE)):
            _remove(self._aside)
        elif (self._aside / RESULT_FILE).exists():
            self._announce("has other seeds or figures")
        for folder in (*self._aside.glob("*/"), self._aside, self._aside.parent):
            with suppress(OSError):  # it is not empty
                folder.rmdir()

    def _announce(self, why: str) -> None:
        if self._aside and not self._announced:
            say(f"The earlier result {why}. It is now in {self._shown / self._aside.relative_to(self.path)}")
        self._announced = True


def save_agent(agent: object, folder: Path, seed: int) -> None:
    def save(saveable: Saveable) -> None:
        path = folder / (_CHECKPOINT.format(seed) + ".safetensors" * isinstance(agent, Baseline))
        path.parent.mkdir(exist_ok=True)
        saveable.save(path)

    if isinstance(agent, Saveable):
        with agent_code():
            optional("save", "its checkpoint", partial(save, agent))


def set_aside_unless_among(folder: Path, kept: list[Path]) -> None:
    """For a sweep, which may replace a result only if these files hold all of its seeds."""
    if (folder / RESULT_FILE).exists():
        seeds = [seed for path in kept for seed in _read(path).get("seeds", [])]
        if not all(seed in seeds for seed in _read(folder / RESULT_FILE).get("seeds", [None])):
            _move(folder, shelf := new_shelf(folder, "earlier"))
            say(f"The earlier result is no sweep's. It is now in {shelf}")


def new_shelf(folder: Path, kind: str) -> Path:
    taken = [int(path.name) for path in folder.glob(f"{kind}/*") if re.fullmatch("[0-9]+", path.name)]
    return folder / kind / str(max(taken, default=0) + 1)


def _files(folder: Path) -> list[Path]:
    return [path for pattern in _PATTERNS for path in folder.glob(pattern)] + traces.files_in(
        folder / traces.FOLDER
    )


def _move(source: Path, target: Path) -> None:
    """Folders come first, since only making those can fail on a full disk."""
    moves = {path: target / path.relative_to(source) for path in _files(source)}
    for moved in moves.values():
        moved.parent.mkdir(parents=True, exist_ok=True)
    for path, moved in moves.items():
        path.replace(moved)


def _remove(folder: Path) -> None:
    for path in _files(folder):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def _read(path: Path) -> dict[str, Any]:
    """Empty for a file that is no result. That is unlike every run, and so is kept."""
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return {**json.loads(path.read_bytes())}
    return {}


def _untimed(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: _untimed(part)
            for key, part in value.items()
            if key not in ("fit_seconds", "evaluation_seconds")
        }
    return list(map(_untimed, value)) if isinstance(value, list) else value
