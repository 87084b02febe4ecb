"""How afscq's graph and `act` grow with the data. For docs/performance.md."""

import json
import resource
import subprocess
import sys
import time

import numpy as np
from scipy.spatial.distance import cdist

import af_datasets
from af_agents import make_agent
from af_bench.evaluation.testbed import open_testbed
from af_bench.reports.tables import Sheet
from af_bench.running.grounding import grounding_for
from af_datasets.tasks.lookup import variant_id
from benchmarks.manual import publish

DATASET, SIZES, K = "af/point-maze/diverse-v0", (100_000, 1_000_000), 32
GRAPHS = {"nodes thinned, as by default": {}, "every state a node": {"spacing": 0, "max_nodes": 10**7}}


def measure(steps, settings):
    data = af_datasets.load_arrays(DATASET, steps=steps)
    agent = make_agent("afscq", k=K, **settings)
    started = time.perf_counter()
    agent.fit(data, af_datasets.Grounding.absent(data), seed=0)
    fitting = time.perf_counter() - started
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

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
        "recall": np.mean(recalls),
    }


def acting_seconds():
    """Both sizes take turns in one process, so that they meet the same noise."""
    agents, times = [], [[], []]
    for steps in SIZES:
        with open_testbed(variant_id(DATASET, steps=steps)) as testbed:
            agents.append(make_agent("afscq"))
            agents[-1].fit(testbed.data, grounding_for(testbed, None, 0, 0), seed=0)
    for observation in testbed.data.observations[np.random.default_rng(0).choice(testbed.data.rows, 2000)]:
        for agent, own in zip(agents, times, strict=True):
            agent.reset()
            started = time.perf_counter()
            agent.act(observation)
            own.append(time.perf_counter() - started)
    return np.median(times, axis=1)


def main():
    for steps in SIZES:
        command = ["-m", "af_bench", "data", "generate", DATASET, "--steps", str(steps), "--workers", "2"]
        subprocess.run([sys.executable, *command], check=True)
    rows = []
    for name, settings in GRAPHS.items():
        small, large = (
            json.loads(
                subprocess.check_output([sys.executable, "-m", __spec__.name, json.dumps([steps, settings])])
            )
            for steps in SIZES
        )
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
    publish("docs/performance.md", "scale", Sheet("", header, rows).markdown())


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(*json.loads(sys.argv[1]))))
    else:
        main()
