"""The wall time and peak memory of an afbench command. Needs Linux."""

import os
import sys
import time


def cost_of(*arguments: object) -> dict[str, float]:
    command = [sys.executable, "-m", "af_bench", *map(str, arguments)]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        sys.exit(f"afbench {' '.join(command[3:])} failed")
    return {"seconds": time.perf_counter() - started, "megabytes": usage.ru_maxrss / 1024}


def cells(cost: dict[str, float]) -> list[str]:
    return [f"{cost['seconds']:.0f} s", f"{cost['megabytes']:,.0f} MB"]
