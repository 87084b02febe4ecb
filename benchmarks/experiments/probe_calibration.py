"""Whether afscq-probed keeps its promise, over repeated calibrations. For docs/agents/afscq-probed.md.

Each calibration draws its own probes. Every edge that it might accept is tried in the simulator, so the
false-positive share is exact, and not an estimate.
"""

from collections.abc import Iterator
from functools import cache
from unittest.mock import patch

import numpy as np
from scipy.stats import binom

from af_agents.algorithms.afscq_probed import ProbedAFSCQ, ProbingPlanner
from af_agents.encoders.encode import encoded
from af_agents.planning.planner import PlanningData
from af_agents.reachability.graph import Graph
from af_agents.training.context import seeded
from af_bench.evaluation.testbed import Attempt, SimulatedTestbed, open_testbed
from af_bench.metrics.reachability import recall_of, sampled_sources
from af_bench.running.grounding import grounding_for
from benchmarks.manual import publish_table

FITS, REPEATS, PROBES = 2, 50, 500
SETTINGS = ProbedAFSCQ.defaults


def calibrations(testbed: SimulatedTestbed, seed: int) -> Iterator[tuple[float, float | None, int]]:
    """For each: its true false-positive share, or NaN if it abstained; its recall; and its probes."""
    latents, grounding = encoded(testbed.data, SETTINGS, seed)[1], grounding_for(testbed, None, 0, seed)
    with seeded(seed) as rng:
        planner = ProbingPlanner(SETTINGS, PlanningData.of(testbed.data, grounding, latents, SETTINGS, rng))
    sources = sampled_sources(testbed, seed)
    is_reachable = cache(testbed.is_reachable)  # the repeats ask about the same edges

    @cache
    def realised(source: int, target: int) -> bool:
        action = planner.afscq.actuator(latents[source], latents[target])
        return testbed.try_once(Attempt(testbed.truth.states[source], action, target))

    for repeat in range(REPEATS):
        grounding = grounding_for(testbed, None, PROBES, seed)
        graph = planner.afscq.graph(planner.certificate(grounding, np.random.default_rng([seed, repeat])))
        assert isinstance(graph, Graph)
        outcomes = [realised(*edge) for edge in graph.certified_rows().tolist()]
        starts, ends = graph.edges_from(latents[sources])
        accepted = {source: graph.nodes.rows[ends[starts == place]] for place, source in enumerate(sources)}
        with patch.object(testbed, "is_reachable", is_reachable):
            recall = recall_of(testbed, accepted, np.random.default_rng(seed))
        yield 1 - float(np.mean(outcomes)) if outcomes else np.nan, recall, grounding.probes_used


def main() -> None:
    rows = []
    for name in ("point-maze", "point-maze-thin"):
        with open_testbed(f"af/{name}/diverse-v0") as testbed:
            assert isinstance(testbed, SimulatedTestbed)
            shares, recalls, probes = np.array(
                [row for seed in range(FITS) for row in calibrations(testbed, seed)]
            ).T
        allowed = binom.mean(len(shares), 1 - SETTINGS.confidence)
        rows.append(
            [
                name,
                f"{(shares > SETTINGS.false_share).sum()} of {len(shares)} ({allowed:.0f} allowed)",
                str(np.isnan(shares).sum()),
                f"{np.nanmean(shares):.3f}, {np.nanmax(shares):.3f}",
                f"{recalls.mean():.2f}, {recalls.min():.2f}",
                f"{probes.mean():.0f}, {probes.max():.0f}",
            ]
        )
    header = ["task", "calibrations above ε", "abstained", "false share: mean, most", "recall: mean, least"]
    publish_table("docs/agents/afscq-probed.md", "calibration", [*header, "probes: mean, most"], rows)


if __name__ == "__main__":
    main()
