"""A trace: what one seed's agent did, in enough detail to measure it again without the agent."""

import io
import lzma
import math
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from af_bench.errors import RejectedError
from af_bench.evaluation.rollouts import Rollout, evaluation_seed
from af_bench.evaluation.testbed import SimulatedTestbed
from af_bench.metrics.reachability import GraphAudit
from af_datasets.types import Action, Array, atomic_write

FORMAT_VERSION = 3
FOLDER = "traces"
LARGEST_BYTES = 4_000_000  # stored or unpacked. The catalog's longest evaluation takes a quarter of it.
ARRAYS = ("episode_seeds", "lengths", "actions", "waypoints", "edges", "edge_actions", "edge_states")
# Stretches are short because HalfCheetah's gait is chaotic, so that a difference in the last bit grows fast.
_WAYPOINT_STEPS = 10
_MOST_AXES = 8
_CHUNK_BYTES = 4096
_NARROW = {"i": (np.int8, np.int16, np.int32), "f": (np.float16,)}


@dataclass(frozen=True)
class Trace:
    episode_seeds: Array
    lengths: Array
    actions: Array  # of all episodes, end to end
    waypoints: Array  # they tell a replay that drifts from one that is wrong
    edges: Array  # audited, as pairs of dataset rows
    edge_actions: Array
    edge_states: Array | None  # of the distinct rows in `edges`, for a machine whose dataset differs
    format_version: int = FORMAT_VERSION

    @property
    def is_outdated(self) -> bool:
        return self.format_version == 1

    def kept_on(self, testbed: SimulatedTestbed) -> "Waypoints":
        return Waypoints.on(testbed, self.format_version)

    @classmethod
    def of(
        cls, testbed: SimulatedTestbed, seed: int, rollouts: list[Rollout], audit: GraphAudit | None
    ) -> "Trace":
        space, kept = testbed.env.action_space, Waypoints.on(testbed)

        def stacked(actions: list[Action]) -> Array:
            return np.array(actions, dtype=space.dtype).reshape(len(actions), *(space.shape or ()))

        waypoints = [
            kept.of(rollout.states[step]) for rollout in rollouts for step in kept.steps(len(rollout.actions))
        ]
        edges = (audit.edges if audit else np.zeros((0, 2))).astype(np.int32)
        return cls(
            np.array([evaluation_seed(seed, episode) for episode in range(len(rollouts))]),
            np.array([len(rollout.actions) for rollout in rollouts]),
            stacked([action for rollout in rollouts for action in rollout.actions]),
            np.array(waypoints).reshape(-1, len(kept.of(testbed.truth.states[0]))),
            edges,
            stacked(audit.actions if audit else []),
            testbed.truth.states[np.unique(edges)[: None if kept.travel else 0]].astype(np.float32),
        )

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(self.to_bytes())

    def to_bytes(self) -> bytes:
        arrays = {name: getattr(self, name) for name in ARRAYS} | {"format_version": FORMAT_VERSION}
        # np.load reads this too, and it takes a quarter less room than what np.savez_compressed writes.
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_LZMA) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, _narrowed(np.asarray(array)))
        return file.getvalue()

    @classmethod
    def read(cls, path: Path) -> "Trace":
        try:
            if not path.is_file():
                raise ValueError("there is no such file")
            if path.stat().st_size > LARGEST_BYTES:
                raise ValueError(f"it is larger than {LARGEST_BYTES:,} bytes")
            with zipfile.ZipFile(path) as archive:
                version = _numbers(archive, "format_version").tolist()
                if version not in range(1, FORMAT_VERSION + 1):
                    raise ValueError("its format version is unknown; a newer af-envs may read it")
                return _upgraded(archive, version)
        except (
            OSError,
            EOFError,
            KeyError,
            ValueError,
            RuntimeError,
            MemoryError,
            zipfile.BadZipFile,
            zlib.error,
            lzma.LZMAError,
        ) as error:
            raise RejectedError(f"{path} is not a readable trace: {error}.") from error


def _upgraded(archive: zipfile.ZipFile, version: int) -> Trace:
    """Formats 1 and 2 had no states of edges, and other waypoints."""
    arrays = {name: _numbers(archive, name) for name in ARRAYS if name != "edge_states"}
    edge_states = _numbers(archive, "edge_states") if version > 2 else None
    return Trace(**arrays, edge_states=edge_states, format_version=version)


@dataclass(frozen=True)
class Waypoints:
    """What a trace keeps of the simulator's states. A portable task cannot drift, and keeps nothing."""

    portable: bool
    every: int | None  # steps between whole states to go on from. Else a checksum of each episode's last.

    @classmethod
    def on(cls, testbed: SimulatedTestbed, version: int = FORMAT_VERSION) -> "Waypoints":
        task = testbed.stored.task
        balances = task is not None and task.name.startswith(("hopper", "walker2d"))
        # The state of a user's environment may be of any size.
        every = {1: 50, 2: 50 if balances else None, 3: _WAYPOINT_STEPS if task else None}[version]
        return cls(testbed.criteria.portable, every)

    @property
    def travel(self) -> bool:
        """Whether they are so close together that any platform's replay stays on them."""
        return not self.portable and self.every == _WAYPOINT_STEPS

    def steps(self, length: int) -> list[int]:
        between = range(self.every, length, self.every) if self.every else ()
        return [] if self.portable else [*between, length]

    def of(self, state: Array) -> Array:
        return state if self.every else np.array([math.fsum(np.abs(state))])


def path_of(folder: Path, seed: int) -> Path:
    return folder / f"{seed}.npz"


def files_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.npz") if path.stem.isdigit()]


def _narrowed(array: Array) -> Array:
    """In the smallest type that holds every number exactly, column by column: like numbers pack well."""
    with np.errstate(over="ignore"):
        forms = (array.astype(dtype, order="F") for dtype in _NARROW.get(array.dtype.kind, ()))
        return next((form for form in forms if np.array_equal(form, array)), array)


def _unpacked(archive: zipfile.ZipFile, name: str) -> io.BytesIO:
    member = archive.getinfo(f"{name}.npy")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA):
        raise ValueError(f"{name} is packed in a way that traces never are")
    if member.file_size > LARGEST_BYTES:
        raise ValueError(f"{name} unpacks to more than {LARGEST_BYTES:,} bytes")
    with archive.open(member) as file:
        # zipfile unpacks all the LZMA that one read takes in, before it stops at the stated size.
        return io.BytesIO(b"".join(iter(lambda: file.read(_CHUNK_BYTES), b"")))


def _numbers(archive: zipfile.ZipFile, name: str) -> Array:
    """Checks the header before it allocates anything, and so never unpickles."""
    with _unpacked(archive, name) as file:
        if np.lib.format.read_magic(file) != (1, 0):
            raise ValueError(f"{name} is not a plain array")
        try:
            shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
        except Exception as error:  # NumPy lets its parser's errors through
            raise ValueError(f"the header of {name} is damaged") from error
        if dtype.kind not in "iuf" or dtype.itemsize > 8:
            raise ValueError(f"{name} holds {dtype} and not numbers")
        if len(shape) > _MOST_AXES or not all(type(side) is int and side >= 0 for side in shape):
            raise ValueError(f"{name} has no shape that a trace could have")
        size = math.prod(shape) * dtype.itemsize
        # An array with a side of 0 takes no bytes, and could still have a billion rows to walk through.
        if math.prod(max(side, 1) for side in shape) * dtype.itemsize > LARGEST_BYTES:
            raise ValueError(f"{name} unpacks to more than {LARGEST_BYTES:,} bytes")
        array = np.frombuffer(file.read(size + 1), dtype).reshape(shape, order="F" if by_columns else "C")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    return array
