"""The result document: metrics seed by seed, their means and their confidence intervals."""

import json
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import stdtrit

FORMAT_VERSION = 1
LARGEST_SEED = 2**32 - 1

_SHARES = (
    "success_rate",
    "violation_proxy",
    "violation_proxy_latent",
    "reachability_precision",
    "reachability_recall",
    "chosen_edge_precision",
    "kernel_error",
    "policy_error",
    "label_accuracy",
)
METRICS = ("return", "score", *_SHARES, "labels_used", "probes_used")

Result = dict[str, Any]


def summarise(seeds: list[Result]) -> Result:
    """Means and 95% intervals, over the seeds to which each metric applies."""
    measured = {key: [seed[key] for seed in seeds if seed[key] is not None] for key in METRICS}
    means = {key: float(np.mean(values)) if values else None for key, values in measured.items()}
    intervals = {key: interval(values, is_share=key in _SHARES) for key, values in measured.items()}
    return means | {"intervals": intervals}


def joined(parts: list[Result]) -> Result:
    """The result of one run, from those of its seeds run apart."""
    seeds = [seed for part in parts for seed in part["seeds"]]
    # "with-actions" sorts after "action-free", and one seed over the budget decides.
    worst = {key: max(part[key] for part in parts) for key in ("track", "controller_used")}
    return parts[0] | summarise(seeds) | worst | {"seeds": seeds}


def interval(values: list[float], is_share: bool) -> list[float] | None:
    """Student's t. One seed says nothing about the spread between seeds."""
    if len(values) < 2:
        return None
    half = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))
    ends = np.mean(values) + np.array([-half, half])
    return (ends.clip(0, 1) if is_share else ends).tolist()


def as_json(result: Result) -> str:
    return json.dumps(result, indent=2, allow_nan=False, default=repr)


def write_result(result: Result, path: Path) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}")
    draft.write_text(as_json(result) + "\n", encoding="utf-8")
    draft.replace(path)
