"""A submission counts every label that it was offered. A checkpoint that `fit` loads may have read any."""

from af_bench.records.results import Result, summarise
from af_bench.records.tracks import track_of, widest
from af_bench.suites import task_of
from af_datasets.tasks.lookup import find_task


def charged(result: Result, offered: list[int], uses_actions: bool) -> Result:
    """As if each seed had read all the labels offered to it. Other means stay as stated, to be checked."""
    seeds = [
        seed | {"labels_used": max(seed["labels_used"], count)}
        for seed, count in zip(result["seeds"], offered, strict=True)
    ]
    summary = summarise([{"labels_used": seed["labels_used"]} for seed in seeds])
    track = track_of(max(offered), find_task(task_of(result["dataset"])).most_labels, uses_actions)
    return result | {
        "seeds": seeds,
        "labels_used": summary["labels_used"],
        "intervals": result["intervals"] | {"labels_used": summary["intervals"]["labels_used"]},
        "track": widest([result["track"], track]),
    }
