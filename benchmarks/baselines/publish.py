"""Writes docs/results.md and the README's tables from the submissions, and draws their pictures.

Arguments, such as `demo`, name the only parts to write.
"""

import json
import shutil
import tempfile
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
from scipy.stats import spearmanr

from af_bench import evaluate
from af_bench.cli.run import DEMO_AGENTS, DEMO_DATASETS
from af_bench.comparing import paper
from af_bench.comparing.figures import write_label_curves
from af_bench.comparing.methods import Method
from af_bench.comparing.rows import Row, rows_of
from af_bench.comparing.sources import BASELINES_FILE, gather
from af_bench.comparing.statistics import interquartile_mean
from af_bench.records.folders import SUBMISSIONS
from af_bench.reports.tables import comparison, with_margin
from af_bench.suites import SUCCESSORS, SUITES, short_name
from af_datasets.types import Array
from benchmarks.baselines.submit import BASELINES, WITH_CURVES, shipped_figures
from benchmarks.cached_runs import submitted
from benchmarks.command_line import run_parts
from benchmarks.manual import MISSING, margin, publish, publish_table
from benchmarks.paths import IMAGES, REPOSITORY

PAGE = "docs/results.md"
SHOWN = [dataset for suite in ("grid", "mujoco-state", "mujoco-pixels") for dataset in SUITES[suite]]
LOCOMOTION = [f"af/{name}/diverse-v0" for name in ("hopper", "half-cheetah", "walker2d")]


def cell(agent: str, dataset: str, key: str = "score") -> str:
    result = submitted(agent, dataset)
    return with_margin(result, key) if result else MISSING


def by_seed(agent: str, dataset: str) -> Array:
    if not (result := submitted(agent, dataset)):
        raise LookupError(f"{agent} has no submitted run on {dataset}")
    return np.array([seed["score"] for seed in result["seeds"]], dtype=float)


def on_all(method: Row, tasks: list[str]) -> list[Array]:
    if not (scores := method.on_all(tasks)):
        raise LookupError(f"{method.name} lacks a score on one of {', '.join(tasks)}")
    return scores


def mean_and_margin(values: Array) -> str:
    return f"{values.mean():z.1f}±{margin(values):.1f}"


def figures() -> None:
    """What `afbench compare` gives for a built-in name."""
    BASELINES_FILE.write_text("".join(f"{json.dumps(run)}\n" for run in shipped_figures()))


def ranked(suite: str) -> tuple[list[Method], list[str]]:
    """The suite's methods, with the best first and the ceilings last, and its tasks."""
    methods, tasks, _ = gather([], suite)
    counted = paper.scored(methods, tasks)
    rows = {row.name: row for row in rows_of(methods)}
    order = {
        name: (row.sees_actions, -interquartile_mean(on_all(row, counted))) for name, row in rows.items()
    }
    methods.sort(key=lambda method: order[method.name])
    return methods, tasks


def entered() -> list[str]:
    return [suite for suite in SUITES if (REPOSITORY / SUBMISSIONS / suite).exists()]


def suites() -> None:
    for suite in entered():
        methods, tasks = ranked(suite)
        publish(PAGE, suite, paper.comparison(methods, tasks, "").sheet().markdown())


def headline() -> None:
    methods, tasks = ranked("challenge")

    def row(name: str, scores: list[Array]) -> list[str]:
        return [name, *(f"{figure:z.0f}" for figure in (*map(np.mean, scores), interquartile_mean(scores)))]

    informed = [on_all(method, tasks) for method in rows_of(methods) if method.sees_actions]
    free = {method.name: on_all(method, tasks) for method in rows_of(methods) if not method.sees_actions}
    ceiling = [max(on_task, key=np.mean) for on_task in zip(*informed, strict=True)]
    rows = [
        row("**ceiling**: the best with actions", ceiling),
        *(row(f"`{name}`", scores) for name, scores in free.items() if name not in ("bc-labels", "random")),
        row("**labels alone**: `bc-labels`", free["bc-labels"]),
    ]
    names = [short_name(task).replace("-pixels", "").replace("-", " ").capitalize() for task in tasks]
    publish_table("README.md", "challenge", ["method", *names, "IQM"], rows)


def curves() -> None:
    methods, tasks, _ = gather(list(WITH_CURVES), "challenge")
    write_label_curves(methods, tasks, IMAGES / "label-curves.svg")


def demo() -> None:
    sheets = [comparison([evaluate(agent, dataset) for agent in DEMO_AGENTS]) for dataset in DEMO_DATASETS]
    publish("README.md", "demo", "\n\n".join(f"**{sheet.title}**\n\n{sheet.markdown()}" for sheet in sheets))


def locomotion() -> None:
    agents = [name for name in BASELINES if all(submitted(name, dataset) for dataset in LOCOMOTION)]
    means = [np.mean([by_seed(agent, dataset) for dataset in LOCOMOTION], axis=0) for agent in agents]
    publish_table(PAGE, "locomotion", agents, [list(map(mean_and_margin, means))])


def certification() -> None:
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
    publish_table(PAGE, "certification", ["task", "score gained", "violation", "precision", "chosen"], rows)


def novelty() -> None:
    keys, agents = ("novel_edge_share", "novel_edge_precision"), ("afscq", "nocert", "scql")
    rows = [
        [
            short_name(dataset),
            *(" / ".join(cell(agent, dataset, key) for agent in agents) for key in keys),
        ]
        for dataset in SHOWN
    ]
    publish_table(PAGE, "novelty", ["task", "share of edges that are novel", "their precision"], rows)


def fallbacks() -> None:
    tasks = SUITES["mujoco-state"]
    shares = [cell("afscq-paper", dataset, "fallback_share") for dataset in tasks]
    publish_table("docs/agents/afscq-paper.md", "fallbacks", list(map(short_name, tasks)), [shares])


def diagnostics() -> None:
    runs = [run for dataset in SHOWN if (run := submitted("afscq", dataset))]
    degrees = [np.mean([seed["diagnostics"]["degree_median"] for seed in run["seeds"]]) for run in runs]
    signs = {"violation proxy": [run["violation_proxy"] for run in runs], "median degree": degrees}
    found = {name: spearmanr(values, [run["score"] for run in runs]) for name, values in signs.items()}
    rows = [[name, f"{test.statistic:.2f}", f"{test.pvalue:.2f}"] for name, test in found.items()]
    publish_table(
        PAGE,
        "diagnostics",
        [f"over `afscq`'s {len(runs)} tasks", "rank correlation with the score", "p"],
        rows,
    )


def costs() -> None:
    def slowest(agent: str, suite: str) -> str:
        runs = filter(None, (submitted(agent, dataset) for dataset in SUITES[suite]))
        times = [seed["fit_seconds"] + seed["evaluation_seconds"] for run in runs for seed in run["seeds"]]
        return f"{max(times):.0f} s" if times else MISSING

    rows = [[f"`{agent}`", *(slowest(agent, suite) for suite in entered())] for agent in BASELINES]
    publish_table(
        "docs/performance.md",
        "seed-costs",
        ["agent", *(own + " (superseded)" * (own in SUCCESSORS) for own in entered())],
        rows,
    )


def pictures() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folders = {agent: Path(scratch, agent) for agent in ("afscq", "nocert")}
        for agent, folder in folders.items():
            evaluate(agent, "af/point-maze-thin/diverse-v0", seeds=[0], out=folder)
        graphs = [imageio.imread(folder / "graph.png") for folder in folders.values()]
        imageio.imwrite(IMAGES / "graphs.png", np.hstack(graphs))
        shutil.copy(folders["afscq"] / "rollout.gif", IMAGES)


def main() -> None:
    tables = suites, headline, demo, locomotion, costs, certification, novelty, fallbacks, diagnostics
    run_parts(__doc__, {part.__name__: part for part in (figures, pictures, curves, *tables)})


if __name__ == "__main__":
    main()
