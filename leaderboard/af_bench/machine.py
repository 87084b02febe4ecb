"""What a result says of where it was measured."""

import platform
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in ("af-envs", "gymnasium", "mujoco", "numpy", "torch", "faiss-cpu"):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def hardware() -> dict[str, str]:
    processor = platform.machine()
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    return {
        "system": platform.system(),
        "architecture": platform.machine(),
        "processor": processor,
        "c_library": " ".join(platform.libc_ver()).strip(),
    }
