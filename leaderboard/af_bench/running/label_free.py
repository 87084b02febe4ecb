"""Work that an agent does once for a dataset and a seed, and that its other label budgets reuse."""

import hashlib
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from af_agents.training.context import Arrays
from af_bench.errors import warn
from af_bench.evaluation.noise import rewound
from af_datasets.types import Grounding, atomic_write


def done_once(
    folder: Path | None,
    grounding: Grounding,
    seconds_saved: list[float],
    name: str,
    work: Callable[[], Arrays],
) -> Arrays:
    """The grounding counts every read, so work that ends before the first one holds no side information."""
    # The global generators go back, so that the rest of `fit` is the same with and without the cache.
    work = rewound()(work)
    if folder is None:
        return work()
    path = folder / f"{hashlib.sha256(ascii(name).encode()).hexdigest()[:16]}.npz"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with (
            suppress(OSError, ValueError, EOFError, zipfile.BadZipFile),
            np.load(path, allow_pickle=False) as stored,
        ):
            seconds, names, *arrays = stored.values()
            seconds_saved.append(float(seconds))
            return dict(zip(names.tolist(), arrays, strict=True))
        started = time.perf_counter()
        done = work()
        if grounding.labels_used or grounding.probes_used or grounding.controller_used:
            warn(
                f"The work of once({name!r}) is not kept for other runs, because the agent had used labels, "
                "probes or the controller by its end. Do it before you read grounding.labels."
            )
        else:
            with suppress(OSError), atomic_write(path) as file:  # on a full disk, it is only done again
                np.savez(file, time.perf_counter() - started, list(done), *done.values())
    return done
