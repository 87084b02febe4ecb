"""Makes a packed trace again from its actions. Its states, which are most of its size, follow from those."""

import hashlib
from contextlib import suppress
from dataclasses import replace

import numpy as np

from af_bench.errors import BenchError
from af_bench.evaluation.testbed import SimulatedTestbed
from af_bench.records.schema import RunRecord
from af_bench.records.traces import Trace
from af_bench.submissions.entries import Entry
from af_bench.submissions.replay import DivergedError, audit_of, play_freely


def without_states(trace: Trace) -> Trace:
    return replace(trace, waypoints=np.zeros((0, 1)), edge_states=np.zeros((0, 0)))


def trace_of(entry: Entry, run: RunRecord, seed: int, testbed: SimulatedTestbed) -> Trace:
    """The trace at hand, or else the one that its actions give, if that has the listed hash."""
    name = entry.trace_name(run, seed)
    if not (listed := entry.absent_traces().get(name)):
        return entry.trace(run, seed)
    actions = Trace.read(entry.actions_file(name))
    with suppress(DivergedError):
        trace = Trace.of(testbed, seed, play_freely(testbed, seed, actions), audit_of(testbed, seed, actions))
        if hashlib.sha256(trace.to_bytes()).hexdigest() == listed:
            return trace
    raise BenchError(
        f"{entry.actions_file(name)} does not give the listed trace here. It has changed, or this machine "
        "rounds differently from the entry's. Give the entry's archive to afbench verify with --traces."
    )
