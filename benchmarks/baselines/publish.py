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
from af_bench.comparing.methods import Method
from af_bench.comparing.rows import Row, rows_of
from af_bench.comparing.sources import BASELINES_FILE, gather
from af_bench.comparing.statistics import interquartile_mean
from af_bench.records.folders import SUBMISSIONS
from af_bench.records.schema import FILE_NAME, RunRecord
from af_bench.reports.tables import comparison, with_margin
from af_bench.submissions.reading import read_submission
from af_bench.suites import SUCCESSORS, SUITES, is_ranked_by_mean, short_name
from af_datasets.types import Array
from benchmarks.baselines.submit import BASELINES, shipped_figures
from benchmarks.cached_runs import submitted
from benchmarks.command_line import run_parts
from benchmarks.manual import MISSING, margin, publish, publish_table
from benchmarks.paths import IMAGES, REPOSITORY

PAGE = "docs/results.md"
SHOWN = [dataset for suite in ("grid", "mujoco-state", "mujoco-pixels") for dataset in SUITES[suite]]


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
    # A method's first row is its mean over the budgets.
    rows = {row.name: row for row in reversed(rows_of(methods))}
    statistic = np.mean if is_ranked_by_mean(suite) else interquartile_mean
    order = {name: (row.sees_actions, -statistic(on_all(row, counted))) for name, row in rows.items()}
    methods.sort(key=lambda method: order[method.name])
    return methods, tasks


def entered() -> list[str]:
    return [suite for suite in SUITES if (REPOSITORY / SUBMISSIONS / suite).exists()]


def runs_in(suite: str, agent: str) -> list[RunRecord]:
    path = REPOSITORY / SUBMISSIONS / suite / agent / FILE_NAME
    return read_submission(path)[0].results if path.exists() else []


def version_of(agent: str, suite: str) -> str:
    return ", ".join(dict.fromkeys(run.versions["af-envs"] for run in runs_in(suite, agent)))


def suites() -> None:
    """The columns of `afbench compare` that the ranking needs, and the version that made each entry."""
    for suite in entered():
        methods, tasks = ranked(suite)
        sheet = paper.comparison(methods, tasks, "").sheet()
        columns = [*map(short_name, tasks), "mean" if is_ranked_by_mean(suite) else "IQM", "track"]
        overall = [next(row for row in sheet.rows if row[0] == method.name) for method in methods]
        rows = [
            [f"`{row[0]}`", *(row[sheet.header.index(name)] for name in columns), version_of(row[0], suite)]
            for row in overall
        ]
        publish_table(PAGE, suite, ["method", *columns, "version"], rows)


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


def demo() -> None:
    sheets = [comparison([evaluate(agent, dataset) for agent in DEMO_AGENTS]) for dataset in DEMO_DATASETS]
    publish("README.md", "demo", "\n\n".join(f"**{sheet.title}**\n\n{sheet.markdown()}" for sheet in sheets))


def certification() -> None:
    keys = "violation_proxy", "reachability_precision", "novel_edge_precision", "chosen_edge_precision"
    agents = "afscq", "nocert"
    rows = [
        [
            short_name(dataset),
            mean_and_margin(by_seed("afscq", dataset) - by_seed("nocert", dataset)),
            *(" / ".join(cell(agent, dataset, key) for agent in agents) for key in keys),
        ]
        for dataset in SHOWN
    ]
    header = ["task", "score gained", "violation", "precision", "novel", "chosen"]
    publish_table(PAGE, "certification", header, rows)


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
        seeds = (seed for run in runs_in(suite, agent) for seed in run.seeds)
        times = [seed.fit_seconds + seed.evaluation_seconds for seed in seeds]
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
    tables = suites, headline, demo, costs, certification, diagnostics
    run_parts(__doc__, {part.__name__: part for part in (figures, pictures, *tables)})


if __name__ == "__main__":
    main()
