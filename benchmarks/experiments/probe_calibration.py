"""Whether afscq-probed keeps its promise, over repeated calibrations. For docs/agents/afscq-probed.md.

Each calibration draws its own probes. Every edge that it might accept is tried in the simulator, so the
false-positive share is exact, and not an estimate.
"""

import numpy as np
from scipy.stats import binom

from af_agents import make_agent
from af_agents.algorithms.afscq import Pipeline
from af_agents.algorithms.afscq_probed import Prober
from af_agents.common.transitions import Transitions
from af_agents.encoders.encode import encoded
from af_agents.training.context import seeded
from af_bench.evaluation.testbed import Attempt, open_testbed
from af_bench.metrics.reachability import recall_of, sampled_sources
from af_bench.reports.tables import Sheet
from af_bench.running.grounding import grounding_for
from benchmarks.manual import publish

FITS, REPEATS, PROBES = 2, 50, 500
SETTINGS = make_agent("afscq-probed").settings


def calibrations(testbed, seed):
    """For each: its true false-positive share, or NaN if it abstained; its recall; and its probes."""
    transitions = Transitions.of(testbed.data, encoded(testbed.data, SETTINGS, seed)[1])
    with seeded(seed) as rng:
        pipeline = Pipeline(SETTINGS, testbed.data, grounding_for(testbed, None, 0, seed), transitions, rng)
        prober = Prober(pipeline, transitions, SETTINGS)
    latents, sources, truth, reachable = transitions.latents, sampled_sources(testbed, seed), {}, {}

    def realised(source, target):
        if (source, target) not in truth:
            action = pipeline.actuator(latents[source], latents[target])
            truth[source, target] = testbed.try_once(Attempt(testbed.truth.states[source], action, target))
        return truth[source, target]

    def is_reachable(*edge):
        if edge not in reachable:
            reachable[edge] = type(testbed).is_reachable(testbed, *edge)
        return reachable[edge]

    testbed.is_reachable = is_reachable
    for repeat in range(REPEATS):
        grounding = grounding_for(testbed, None, PROBES, seed)
        graph = pipeline.graph(prober.certificate(grounding, np.random.default_rng([seed, repeat])))
        outcomes = [realised(*edge) for edge in graph.certified_rows().tolist()]
        starts, ends = graph.edges_from(latents[sources])
        accepted = {source: graph.nodes.rows[ends[starts == place]] for place, source in enumerate(sources)}
        recall = recall_of(testbed, accepted, np.random.default_rng(seed))
        yield 1 - np.mean(outcomes) if outcomes else np.nan, recall, grounding.probes_used


rows = []
for name in ("point-maze", "point-maze-thin"):
    with open_testbed(f"af/{name}/diverse-v0") as testbed:
        shares, recalls, probes = np.array(
            [row for seed in range(FITS) for row in calibrations(testbed, seed)]
        ).T
    allowed = binom.mean(len(shares), 1 - SETTINGS.confidence)
    rows.append(
        [
            name,
            f"{(shares > SETTINGS.delta).sum()} of {len(shares)} ({allowed:.0f} allowed)",
            str(np.isnan(shares).sum()),
            f"{np.nanmean(shares):.3f}, {np.nanmax(shares):.3f}",
            f"{recalls.mean():.2f}, {recalls.min():.2f}",
            f"{probes.mean():.0f}, {probes.max():.0f}",
        ]
    )
header = ["task", "share above δ", "abstained", "false share: mean, most", "recall: mean, least"]
publish(
    "docs/agents/afscq-probed.md", "calibration", Sheet("", [*header, "probes: mean, most"], rows).markdown()
)
