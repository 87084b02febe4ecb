"""Checks the numbers that a run is asked for."""

from collections.abc import Iterable

import numpy as np

from af_bench.errors import BenchError
from af_bench.records.results import LARGEST_SEED


def checked_seeds(given: Iterable[int]) -> list[int]:
    seeds = list(given)
    valid = all(isinstance(seed, int | np.integer) and 0 <= seed <= LARGEST_SEED for seed in seeds)
    if not seeds or not valid or len(set(seeds)) < len(seeds):
        raise BenchError(f"Seeds must be different integers from 0 to {LARGEST_SEED}, not {seeds}.")
    return list(map(int, seeds))


def checked_count(name: str, count: object, least: int = 0) -> int:
    if not isinstance(count, int | np.integer) or count < least:
        raise BenchError(f"The number of {name} must be an integer, {least} or more, not {count!r}.")
    return int(count)
