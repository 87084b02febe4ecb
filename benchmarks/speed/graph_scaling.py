"""How afscq's graph and `act` grow with the data."""

import os
import resource
import subprocess
import sys

import numpy as np
from scipy.spatial.distance import cdist

import af_datasets
from af_agents.algorithms.afscq import AFSCQ
from af_agents.planning.graph.plan import GraphPlan
from af_bench.evaluation.testbed import open_testbed
from af_bench.running.grounding import grounding_for
from af_datasets.tasks.lookup import variant_id
from af_datasets.types import Array
from benchmarks.manual import markdown
from benchmarks.speed.measuring import in_fresh_process, seconds_of

DATASET, SIZES, K = "af/point-maze/diverse-v0", (100_000, 1_000_000), 32
GRAPHS: dict[str, dict[str, int]] = {
    "nodes thinned, as by default": {},
    "every state a node": {"spacing": 0, "max_nodes": 10**7},
}


def measure(steps: int, settings: dict[str, int]) -> dict[str, float]:
    data = af_datasets.load_arrays(DATASET, steps=steps)
    agent = AFSCQ(k=K, **settings)
    fitting = seconds_of(agent.fit, data, af_datasets.Grounding.absent(data), seed=0)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    assert isinstance(agent.fitted.plan, GraphPlan)
    graph, rng = agent.fitted.plan.graph, np.random.default_rng(0)
    queries = graph.nodes.latents[rng.choice(len(graph.nodes), 100)]
    recalls = []
    for query, found in zip(queries, graph.nodes.nearest(queries, K), strict=True):
        distances = cdist([query], graph.nodes.latents)[0]
        recalls.append(
            np.mean(distances[np.unique(found)] <= np.partition(distances, K - 1)[K - 1])
            * len(set(found))
            / K
        )
    return {
        "seconds": fitting,
        "megabytes": megabytes,
        "nodes": len(graph.nodes),
        "edges": len(graph.edges[0]),
        "recall": float(np.mean(recalls)),
    }


def acting_seconds() -> Array:
    """Both sizes take turns in one process, so that they meet the same noise."""
    agents = []
    times: list[list[float]] = [[] for _ in SIZES]
    for steps in SIZES:
        with open_testbed(variant_id(DATASET, steps=steps)) as testbed:
            agents.append(AFSCQ())
            agents[-1].fit(testbed.data, grounding_for(testbed, None, 0, 0), seed=0)
    for observation in testbed.data.observations[np.random.default_rng(0).choice(testbed.data.rows, 2000)]:
        for agent, own in zip(agents, times, strict=True):
            agent.reset()
            own.append(seconds_of(agent.act, observation))
    return np.median(times, axis=1)


def main() -> None:
    for steps in SIZES:
        command = ["-m", "af_bench", "data", "generate", DATASET, "--steps", str(steps), "--workers", "2"]
        subprocess.run([sys.executable, *command], check=True)
    rows = []
    for name, settings in GRAPHS.items():
        small, large = (in_fresh_process(measure, steps, settings, variables=os.environ) for steps in SIZES)
        times = [
            f"{small['seconds']:.1f} s",
            f"{large['seconds']:.1f} s",
            f"{large['seconds'] / small['seconds']:.1f}×",
        ]
        rows.append(
            [
                name,
                *times,
                f"{large['nodes']:,}, {large['edges']:,}",
                f"{large['megabytes']:,.0f} MB",
                f"{large['recall']:.2f}",
            ]
        )
    small, large = acting_seconds()
    rows.append(
        [
            "one `act`, default settings",
            f"{1000 * small:.2f} ms",
            f"{1000 * large:.2f} ms",
            f"{large / small:.2f}×",
            "",
            "",
            "",
        ]
    )
    header = ["", "100,000 transitions", "1,000,000", "ratio", "nodes, edges", "memory", "retrieval recall"]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
