"""A trace: what one seed's agent did, in enough detail to measure it again without the agent."""

import math
import zipfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from af_bench.errors import RejectedError
from af_bench.evaluation.rollouts import Rollout, evaluation_seed
from af_bench.evaluation.testbed import SimulatedTestbed
from af_bench.metrics.reachability import GraphAudit
from af_datasets.types import Action, Array, atomic_write

FORMAT_VERSION = 1
FOLDER = "traces"
WAYPOINT_STEPS = 50
LARGEST_BYTES = 4_000_000  # stored or unpacked. The catalog's longest evaluation takes a quarter of it.
_MOST_AXES = 8


@dataclass(frozen=True)
class Trace:
    episode_seeds: Array
    lengths: Array
    actions: Array  # of all episodes, end to end
    waypoints: Array  # simulator states, which tell a replay that drifts from one that is wrong
    edges: Array  # audited, as pairs of dataset rows
    edge_actions: Array

    @classmethod
    def of(
        cls, testbed: SimulatedTestbed, seed: int, rollouts: list[Rollout], audit: GraphAudit | None
    ) -> "Trace":
        space = testbed.env.action_space

        def stacked(actions: list[Action]) -> Array:
            return np.array(actions, dtype=space.dtype).reshape(len(actions), *(space.shape or ()))

        waypoints = [
            rollout.states[step]
            for rollout in rollouts
            for step in waypoint_steps(testbed, len(rollout.actions))
        ]
        return cls(
            np.array([evaluation_seed(seed, episode) for episode in range(len(rollouts))]),
            np.array([len(rollout.actions) for rollout in rollouts]),
            stacked([action for rollout in rollouts for action in rollout.actions]),
            np.array(waypoints).reshape(-1, testbed.truth.states.shape[1]),
            (audit.edges if audit else np.zeros((0, 2))).astype(np.int32),
            stacked(audit.actions if audit else []),
        )

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            np.savez_compressed(file, format_version=FORMAT_VERSION, **vars(self))

    @classmethod
    def read(cls, path: Path) -> "Trace":
        try:
            if not path.is_file():
                raise ValueError("there is no such file")
            if path.stat().st_size > LARGEST_BYTES:
                raise ValueError(f"it is larger than {LARGEST_BYTES:,} bytes")
            with zipfile.ZipFile(path) as archive:
                if not np.array_equal(_numbers(archive, "format_version"), FORMAT_VERSION):
                    raise ValueError(
                        f"its format version is not {FORMAT_VERSION}; a newer af-envs may read it"
                    )
                return cls(*(_numbers(archive, field.name) for field in fields(cls)))
        except (
            OSError,
            EOFError,
            KeyError,
            ValueError,
            RuntimeError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise RejectedError(f"{path} is not a readable trace: {error}.") from error


def waypoint_steps(testbed: SimulatedTestbed, length: int) -> list[int]:
    """After which steps of an episode its state is kept. A portable task cannot drift, and keeps none."""
    return [] if testbed.criteria.portable else [*range(WAYPOINT_STEPS, length, WAYPOINT_STEPS), length]


def path_of(folder: Path, seed: int) -> Path:
    return folder / f"{seed}.npz"


def files_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.npz") if path.stem.isdigit()]


def _numbers(archive: zipfile.ZipFile, name: str) -> Array:
    """Checks the header before it allocates anything, and so never unpickles."""
    if archive.getinfo(f"{name}.npy").compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed in a way that NumPy never uses")
    with archive.open(f"{name}.npy") as file:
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
