"""Measures the baselines for docs/results.md and the README. Delete results/published to start afresh."""

import shutil

import imageio.v3 as imageio
import numpy as np
from publishing import REPOSITORY, publish
from runs import folder, run

from af_bench.cli.running import DEMO_AGENTS, DEMO_DATASETS
from af_bench.results import summarise
from af_bench.tables import comparison

EVERYBODY = ["afscq", "afscq-paper", "nocert", "nn", "bco", "scql"]
TABLES = {
    "af/grid-stitch/diverse-v0": (EVERYBODY, 5),
    "af/point-maze/diverse-v0": ([*EVERYBODY, "afscq certificate=length"], 5),
    "af/point-maze-thin/diverse-v0": ([*EVERYBODY, "afscq certificate=length"], 5),
    "af/point-maze-pixels/diverse-v0": (["afscq", "nocert"], 3),
}


def section(results):
    sheet = comparison(results)
    return f"**{sheet.title}**\n\n{sheet.markdown()}"


def as_in_the_demo(result):
    """Seeds do not depend on each other, so the first three are what `afbench demo` prints."""
    return result | summarise(result["seeds"][:3]) | {"seeds": result["seeds"][:3]}


tables = {
    dataset: [run(label, dataset, range(seeds)) for label in labels]
    for dataset, (labels, seeds) in TABLES.items()
}
publish("docs/results.md", "baselines", "\n\n".join(map(section, tables.values())))
demo = [[as_in_the_demo(run(agent, dataset)) for agent in DEMO_AGENTS] for dataset in DEMO_DATASETS]
publish("README.md", "demo", "\n\n".join(map(section, demo)))

images, thin = REPOSITORY / "docs" / "images", "af/point-maze-thin/diverse-v0"
graphs = [imageio.imread(folder(agent, thin) / "graph.png") for agent in ("afscq", "nocert")]
imageio.imwrite(images / "graphs.png", np.hstack(graphs))
shutil.copy(folder("afscq", thin) / "rollout.gif", images)
