"""Writes the manual's and the README's tables of results from the submissions, and draws their pictures.

Arguments, such as `demo`, name the only parts to write.
"""

import json
import shutil
import tempfile
from functools import cache
from itertools import combinations
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
from scipy.stats import spearmanr

from af_bench import evaluate
from af_bench.cli.run import DEMO_AGENTS, DEMO_DATASETS
from af_bench.comparing import paper
from af_bench.comparing.boards import MISSING
from af_bench.comparing.sources import BASELINES_FILE
from af_bench.records.folders import SUBMISSIONS
from af_bench.reports.tables import comparison
from af_bench.site.ceilings import Ceiling
from af_bench.site.curves import write_curves
from af_bench.site.standings import Standing, standings_under
from af_bench.suites import SUCCESSORS, SUITES, is_ranked_by_mean, short_name
from benchmarks.baselines.submit import BASELINES, shipped_figures
from benchmarks.command_line import run_parts
from benchmarks.manual import CORE_PAGES, publish, publish_table
from benchmarks.paths import IMAGES, REPOSITORY

PAGE = "docs/results.md"
CORE = list(filter(is_ranked_by_mean, SUITES))


@cache
def entries(suite: str) -> dict[str, Standing]:
    """The baselines' whole entries, with the best first and the ceilings last."""
    folder = REPOSITORY / SUBMISSIONS / suite
    found = standings_under(folder) if folder.exists() else []
    found.sort(key=lambda entry: (entry.row.sees_actions, -entry.score))
    return {entry.name: entry for entry in found if entry.ranked and entry.name in BASELINES}


def hours(entry: Standing) -> str:
    seeds = (seed for run in entry.submission.results for seed in run.seeds)
    return f"{sum(seed.fit_seconds + seed.evaluation_seconds for seed in seeds) / 3600:.2f}"


def figures() -> None:
    """What `afbench compare` gives for a built-in name."""
    BASELINES_FILE.write_text("".join(f"{json.dumps(run)}\n" for run in shipped_figures()))


def suites() -> None:
    """The columns of `afbench compare` that the ranking needs, and each entry's cost and version."""
    for suite in (suite for suite in SUITES if suite not in SUCCESSORS):
        tasks, methods = list(SUITES[suite]), [entry.method for entry in entries(suite).values()]
        sheet = paper.comparison(methods, tasks, "").sheet()
        columns = [*map(short_name, tasks), "mean" if is_ranked_by_mean(suite) else "IQM", "track"]
        # A method's first row is its mean over the budgets.
        cells = {row[0]: dict(zip(sheet.header, row, strict=True)) for row in reversed(sheet.rows)}
        rows = [
            [f"`{name}`", *(cells[name][column] for column in columns), hours(entry), entry.version]
            for name, entry in entries(suite).items()
        ]
        publish_table(PAGE, suite, ["method", *columns, "hours", "version"], rows)


def separated_pairs(standings: list[Standing]) -> tuple[int, int]:
    """How many pairs of baselines with labels differ by more than their paired interval, and of how many."""
    rows = [own.row for own in standings if not own.row.sees_actions and own.name != "random"]
    tasks = list(standings[0].scores)
    intervals = [paper.difference(*pair, tasks).interval for pair in combinations(rows, 2)]
    return sum(bool(ends and (ends[0] > 0 or ends[1] < 0)) for ends in intervals), len(intervals)


def curves() -> None:
    """Of each core suite that has a ceiling, and of its tasks."""
    for suite in CORE:
        if not Ceiling.of(standings := list(entries(suite).values())):
            continue
        name, *of_tasks = write_curves(suite, standings, IMAGES / "core")
        apart, pairs = separated_pairs(standings)
        text = f"Paired 95% intervals separate {apart} of the {pairs} pairs of baselines that use labels."
        publish(PAGE, f"{suite}-curve", f"![Score against labels on {suite}](images/core/{name})\n\n{text}")
        for task, name in zip(SUITES[suite], of_tasks, strict=True):
            picture = f"![Score against labels on {short_name(task)}](../images/core/{name})"
            text = "The points are [the baselines' means](../results.md) over the five ranked instances."
            publish(
                f"docs/core/{CORE_PAGES[task]}.md", "curve", f"{picture}\n\n{text} Bars are 95% intervals."
            )


def headline() -> None:
    def cells(agent: str, suite: str) -> list[str]:
        if not (entry := entries(suite).get(agent)):
            return [MISSING, MISSING]
        return [f"{entry.score:z.1f}±{entry.interval[1] - entry.score:.1f}", hours(entry)]

    free = dict.fromkeys(
        name for suite in CORE for name, entry in entries(suite).items() if not entry.row.sees_actions
    )
    rows = [[f"`{name}`", *(cell for suite in CORE for cell in cells(name, suite))] for name in free]
    ceilings = [Ceiling.of(list(entries(suite).values())) for suite in CORE]
    if any(ceilings):
        scores = (cell for own in ceilings for cell in (f"{own.score:.1f}" if own else MISSING, ""))
        rows.insert(0, ["**ceiling**: the best with every action", *scores])
    header = ["method", *(cell for suite in CORE for cell in (f"`{suite}`", "hours"))]
    publish_table("README.md", "core", header, rows)


def demo() -> None:
    sheets = [comparison([evaluate(agent, dataset) for agent in DEMO_AGENTS]) for dataset in DEMO_DATASETS]
    publish("README.md", "demo", "\n\n".join(f"**{sheet.title}**\n\n{sheet.markdown()}" for sheet in sheets))


def diagnostics() -> None:
    starters = "grid", "mujoco-state", "mujoco-pixels"
    runs = [run.model_dump() for suite in starters for run in entries(suite)["afscq"].runs.values()]
    degrees = [np.mean([seed["diagnostics"]["degree_median"] for seed in run["seeds"]]) for run in runs]
    signs = {"violation proxy": [run["violation_proxy"] for run in runs], "median degree": degrees}
    found = {name: spearmanr(values, [run["score"] for run in runs]) for name, values in signs.items()}
    rows = [[name, f"{test.statistic:.2f}", f"{test.pvalue:.2f}"] for name, test in found.items()]
    publish_table(
        "docs/ablations.md",
        "diagnostics",
        [f"over `afscq`'s {len(runs)} tasks", "rank correlation with the score", "p"],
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
    tables = suites, curves, headline, demo, diagnostics
    run_parts(__doc__, {part.__name__: part for part in (figures, pictures, *tables)})


if __name__ == "__main__":
    main()
