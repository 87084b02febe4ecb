"""What may be shown of a record of version 1, which was made under looser rules."""

import math
from pathlib import Path

from af_agents.registry import built_in_name
from af_bench.metrics.reachability import is_handful
from af_bench.records import traces
from af_bench.records.results import Result, summarise
from af_bench.records.schema import RunRecord
from af_bench.records.tracks import track_of, widest
from af_datasets.tasks.criteria import Criteria


def charged(result: Result, criteria: Criteria, uses_actions: bool) -> Result:
    """As if it had read every label that it was offered. A checkpoint that `fit` loads may have."""
    seeds = [
        seed | {"labels_used": max(seed["labels_used"], seed["labels_offered"])} for seed in result["seeds"]
    ]
    track = track_of(max(seed["labels_used"] for seed in seeds), criteria.label_budget, uses_actions)
    return result | summarise(seeds) | {"seeds": seeds, "track": widest([result["track"], track])}


def as_shown(run: RunRecord, criteria: Criteria, folder: Path) -> RunRecord:
    """`folder` holds its traces."""
    if run.format_version > 1:
        return run
    result = run.model_dump()
    for seed in result["seeds"]:
        seed["labels_offered"] = criteria.label_budget if run.labels_allowed is None else run.labels_allowed
        if seed["reachability_precision"] is not None:
            seed["edges_audited"] = traces.Trace.read(traces.path_of(folder, seed["seed"])).edges.size // 2
            if is_handful(seed["edges_audited"], seed["diagnostics"].get("edges") or math.inf):
                seed |= dict.fromkeys(("reachability_precision", "novel_edge_precision", "novel_edge_share"))
    # A built-in agent loads no checkpoint, and learns nothing from its episodes. Of others that is not known.
    if built_in_name(run.agent) is None:
        result = charged(result, criteria, uses_actions=False) | {"adapts": True}
    return RunRecord.model_validate(result | summarise(result["seeds"]), strict=False)
