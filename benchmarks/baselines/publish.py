"""Writes docs/results.md and the README's tables from the submissions, and draws their pictures.

Arguments, such as `demo`, name the only parts to write.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
from scipy.stats import spearmanr

from af_bench import evaluate
from af_bench.cli.run import DEMO_AGENTS, DEMO_DATASETS
from af_bench.comparing import paper
from af_bench.comparing.figures import write_label_curves
from af_bench.comparing.sources import BASELINES_FILE, gather
from af_bench.comparing.statistics import interquartile_mean
from af_bench.records.results import interval
from af_bench.reports.tables import Sheet, comparison, with_margin
from af_bench.submissions.suites import SUITES, short_name
from benchmarks.baselines.submit import BASELINES, WITH_CURVES, shipped_figures
from benchmarks.cached_runs import submitted
from benchmarks.manual import REPOSITORY, publish

PAGE, MISSING = "docs/results.md", "–"
SHOWN = [dataset for suite in ("grid", "mujoco-state", "mujoco-pixels") for dataset in SUITES[suite]]
LOCOMOTION = [f"af/{name}/diverse-v0" for name in ("hopper", "half-cheetah", "walker2d")]


def table(name, header, rows, page=PAGE):
    publish(page, name, Sheet("", header, rows).markdown())


def cell(agent, dataset, key="score"):
    result = submitted(agent, dataset)
    return with_margin(result, key) if result else MISSING


def by_seed(agent, dataset, key="score"):
    return np.array([seed[key] for seed in submitted(agent, dataset)["seeds"]], dtype=float)


def mean_and_margin(values):
    return f"{values.mean():z.1f}±{interval(list(values), is_share=False)[1] - values.mean():.1f}"


def figures():
    """What `afbench compare` gives for a built-in name."""
    BASELINES_FILE.write_text("".join(f"{json.dumps(run)}\n" for run in shipped_figures()))


def ranked(suite):
    """The suite's methods, track by track with the best first, and its tasks."""
    methods, tasks, _ = gather([], suite)
    counted = paper.scored(methods, tasks)
    methods.sort(key=lambda method: (method.division, -interquartile_mean(method.on_all(counted))))
    return methods, tasks


def suites():
    for suite in SUITES:
        publish(PAGE, suite, paper.comparison(*ranked(suite), "").sheet().markdown())


def headline():
    methods, tasks = ranked("challenge")

    def row(name, scores):
        return [name, *(f"{figure:z.0f}" for figure in (*map(np.mean, scores), interquartile_mean(scores)))]

    informed = [method for method in methods if method.sees_actions]
    free = {method.name: method.on_all(tasks) for method in methods if not method.sees_actions}
    ceiling = [max((method.scores(task) for method in informed), key=np.mean) for task in tasks]
    rows = [
        row("**ceiling**: the best with actions", ceiling),
        *(row(f"`{name}`", scores) for name, scores in free.items() if name not in ("bc-labels", "random")),
        row("**labels alone**: `bc-labels`", free["bc-labels"]),
    ]
    names = [short_name(task).replace("-pixels", "").replace("-", " ").capitalize() for task in tasks]
    table("challenge", ["method", *names, "IQM"], rows, "README.md")


def curves():
    methods, tasks, _ = gather(list(WITH_CURVES), "challenge")
    write_label_curves(methods, tasks, REPOSITORY / "docs" / "images" / "label-curves.svg")


def demo():
    sheets = [comparison([evaluate(agent, dataset) for agent in DEMO_AGENTS]) for dataset in DEMO_DATASETS]
    publish("README.md", "demo", "\n\n".join(f"**{sheet.title}**\n\n{sheet.markdown()}" for sheet in sheets))


def locomotion():
    agents = [name for name in BASELINES if all(submitted(name, dataset) for dataset in LOCOMOTION)]
    means = [np.mean([by_seed(agent, dataset) for dataset in LOCOMOTION], axis=0) for agent in agents]
    table("locomotion", agents, [list(map(mean_and_margin, means))])


def certification():
    keys, agents = ("violation_proxy", "reachability_precision", "chosen_edge_precision"), ("afscq", "nocert")
    rows = [
        [
            short_name(dataset),
            mean_and_margin(by_seed("afscq", dataset) - by_seed("nocert", dataset)),
            *(" / ".join(cell(agent, dataset, key) for agent in agents) for key in keys),
        ]
        for dataset in SHOWN
        if all(submitted(agent, dataset) for agent in agents)
    ]
    table("certification", ["task", "score gained", "violation", "precision", "chosen"], rows)


def novelty():
    keys, agents = ("novel_edge_share", "novel_edge_precision"), ("afscq", "nocert", "scql")
    rows = [
        [
            short_name(dataset),
            *(" / ".join(cell(agent, dataset, key) for agent in agents) for key in keys),
        ]
        for dataset in SHOWN
    ]
    table("novelty", ["task", "share of edges that are novel", "their precision"], rows)


def fallbacks():
    tasks = SUITES["mujoco-state"]
    shares = [cell("afscq-paper", dataset, "fallback_share") for dataset in tasks]
    table("fallbacks", list(map(short_name, tasks)), [shares], "docs/agents/afscq-paper.md")


def diagnostics():
    runs = [run for dataset in SHOWN if (run := submitted("afscq", dataset))]
    degrees = [np.mean([seed["diagnostics"]["degree_median"] for seed in run["seeds"]]) for run in runs]
    signs = {"violation proxy": [run["violation_proxy"] for run in runs], "median degree": degrees}
    found = {name: spearmanr(values, [run["score"] for run in runs]) for name, values in signs.items()}
    rows = [[name, f"{test.statistic:.2f}", f"{test.pvalue:.2f}"] for name, test in found.items()]
    table("diagnostics", [f"over `afscq`'s {len(runs)} tasks", "rank correlation with the score", "p"], rows)


def costs():
    def slowest(agent, suite):
        runs = filter(None, (submitted(agent, dataset) for dataset in SUITES[suite]))
        times = [seed["fit_seconds"] + seed["evaluation_seconds"] for run in runs for seed in run["seeds"]]
        return f"{max(times):.0f} s" if times else MISSING

    rows = [[f"`{agent}`", *(slowest(agent, suite) for suite in SUITES)] for agent in BASELINES]
    table("seed-costs", ["agent", *SUITES], rows, "docs/performance.md")


def pictures():
    images = REPOSITORY / "docs" / "images"
    with tempfile.TemporaryDirectory() as scratch:
        folders = {agent: Path(scratch, agent) for agent in ("afscq", "nocert")}
        for agent, folder in folders.items():
            evaluate(agent, "af/point-maze-thin/diverse-v0", seeds=[0], out=folder)
        graphs = [imageio.imread(folder / "graph.png") for folder in folders.values()]
        imageio.imwrite(images / "graphs.png", np.hstack(graphs))
        shutil.copy(folders["afscq"] / "rollout.gif", images)


TABLES = suites, headline, demo, locomotion, costs, certification, novelty, fallbacks, diagnostics
for write in (figures, pictures, curves, *TABLES):
    if write.__name__ in sys.argv[1:] or not sys.argv[1:]:
        write()
