"""The result document: metrics seed by seed, their means and their confidence intervals."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import stdtrit

from af_bench.metrics.measure import METRICS
from af_bench.records.tracks import widest
from af_datasets.types import atomic_write

FORMAT_VERSION = 3
LARGEST_SEED = 2**32 - 1
# How often a policy was measured before its test, and what tables call that.
LOOKS = {"validation_episodes": "validation episodes", "earlier_tests": "earlier tests"}
COUNTED = LOOKS | {"online_steps": "online steps"}  # tables show each where it is not 0
HIDDEN = ("hide_rewards", "hide_ids")
DECLARED = ("outside_data", "online_steps")
_LARGEST_ARRAY = 1000  # that is recorded number by number

Result = dict[str, Any]


def summarise(seeds: list[Result]) -> Result:
    """Means and 95% intervals, over the seeds to which each metric applies."""
    measured = {key: [seed[key] for seed in seeds if seed.get(key) is not None] for key in METRICS}
    means = {key: float(np.mean(values)) if values else None for key, values in measured.items()}
    intervals = {key: interval(values, METRICS[key].share) for key, values in measured.items()}
    return means | {"intervals": intervals}


def joined(parts: list[Result]) -> Result:
    """The result of one run, from those of its seeds run apart."""
    seeds = [seed for part in parts for seed in part["seeds"]]
    used = {
        "track": widest(part["track"] for part in parts),
        **{key: any(seed[key] for seed in seeds) for key in ("controller_used", "adapts")},
        **{key: sum(seed[key] for seed in seeds) for key in LOOKS},
        "online_steps": max(part["online_steps"] for part in parts),
        "outside_data": next(filter(None, (part["outside_data"] for part in parts)), None),
    }
    return parts[0] | summarise(seeds) | used | {"seeds": seeds}


def interval(values: list[float], is_share: bool) -> list[float] | None:
    """Student's t. One seed says nothing about the spread between seeds."""
    if len(values) < 2:
        return None
    half = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))
    ends = np.mean(values) + np.array([-half, half])
    return (ends.clip(0, 1) if is_share else ends).tolist()


def as_plain(setting: Any) -> Any:
    """As JSON holds it. NumPy's numbers stay numbers, and what JSON has no form for becomes text."""

    def spelled(value: Any) -> Any:
        is_numbers = hasattr(value, "tolist") and math.prod(getattr(value, "shape", ())) <= _LARGEST_ARRAY
        return value.tolist() if is_numbers and not isinstance(value, np.longdouble) else repr(value)

    try:
        return json.loads(json.dumps(setting, default=spelled), parse_constant=str)
    except (TypeError, ValueError):  # odd keys, or a circle
        return repr(setting)


def as_json(document: Result | list[Result], indent: int = 2) -> str:
    return json.dumps(document, indent=indent, allow_nan=False)


def write_result(result: Result, path: Path, indent: int = 2) -> None:
    with atomic_write(path) as file:
        file.write(f"{as_json(result, indent)}\n".encode())
