"""What a result says of where it was measured."""

import functools
import hashlib
import math
import platform
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in ("af-envs", "gymnasium", "mujoco", "numpy", "torch"):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def hardware() -> dict[str, str]:
    processor = platform.machine()
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    # Virtual machines give one name to processors whose kernels round differently.
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {}).get("found") or ["baseline"]
    return {
        "system": platform.system(),
        "architecture": platform.machine(),
        "processor": processor,
        "vector_instructions": extensions[-1],
        "c_library": " ".join(platform.libc_ver()).strip(),
        "rounding": _rounding(),
    }


@functools.cache
def _rounding() -> str:
    """A digest of the last bits of the C library's functions, which it picks by the processor's features."""
    points = np.linspace(0.001, 10, 10_000).tolist()
    values = [function(x) for function in (math.sin, math.cos, math.exp, math.log) for x in points]
    return hashlib.sha256(np.array(values).tobytes()).hexdigest()[:8]
