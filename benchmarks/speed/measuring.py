"""What the speed scripts share: a timer, an empty dataset root and a fresh process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import ParamSpec, TypeVar
from unittest.mock import patch

from benchmarks.paths import REPOSITORY

PAGE = "docs/performance.md"

P = ParamSpec("P")
T = TypeVar("T")


def seconds_of(call: Callable[P, object], *arguments: P.args, **options: P.kwargs) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


@contextmanager
def empty_dataset_root() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, MINARI_DATASETS_PATH=folder):
        yield Path(folder)


def in_fresh_process(
    function: Callable[..., T], *arguments: object, variables: Mapping[str, str], cwd: str | None = None
) -> T:
    """Call a script's function in a new interpreter. Its arguments and its result must be plain JSON."""
    spec = sys.modules[function.__module__].__spec__  # has the real name of __main__ too
    assert spec is not None
    name = function.__name__
    code = f"import json; from {spec.name} import {name}; print(json.dumps({name}(*{arguments!r})))"
    path = os.pathsep.join(filter(None, [str(REPOSITORY), variables.get("PYTHONPATH")]))
    command = [sys.executable, "-W", "ignore", "-c", code]
    return json.loads(subprocess.check_output(command, env={**variables, "PYTHONPATH": path}, cwd=cwd))
