"""`afbench run` and `afbench demo`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from af_bench.cli.options import (
    AgentName,
    Device,
    Labels,
    Probes,
    Seeds,
    Settings,
    parse_seeds,
    parse_settings,
)
from af_bench.records.folders import RESULTS, folder_for

DEMO_DATASETS = ("af/grid-stitch/diverse-v0", "af/point-maze/diverse-v0")
DEMO_AGENTS = ("afscq", "nocert", "nn", "scql")


def run(
    agent: AgentName,
    dataset: Annotated[str, Argument(help="A dataset id, such as af/point-maze/diverse-v0.")],
    seeds: Seeds = "0,1,2",
    labels: Labels = None,
    probes: Probes = None,
    settings: Settings = None,
    device: Device = "auto",
    out: Annotated[
        Path | None, Option(help="Folder for the result.", show_default="results/DATASET/AGENT")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print result.json instead of a table.")] = False,
    files: Annotated[bool, Option(help="Write the result, its traces and the training curves.")] = True,
    pictures: Annotated[bool, Option(help="Write a video and a picture of the graph beside them.")] = True,
) -> None:
    """Fit an agent on a dataset and measure it."""
    from af_bench import evaluate
    from af_bench.records import results
    from af_bench.reports import tables

    # As with `python -m`, an agent's module may lie in the working folder.
    sys.path.append(str(Path.cwd()))
    folder = out or folder_for(RESULTS, dataset, agent)
    with _output_to_stderr():
        result = evaluate(
            agent,
            dataset,
            seeds=parse_seeds(seeds),
            labels=labels,
            probes=probes,
            settings=parse_settings(settings),
            device=device,
            out=folder if files else None,
            pictures=pictures,
        )
    if as_json:
        print(results.as_json(result))
    else:
        if result["episodes_per_seed"]:
            tables.show(tables.details(result))
        else:
            print(f"{dataset} has no environment, so {agent} was fitted but not evaluated.\n")
        if report := result["seeds"][0]["diagnostics"]:
            tables.show(tables.diagnostics("The agent's own report, first seed", report))
    if files:
        print(f"Wrote {folder / 'result.json'}", file=sys.stderr)


def graph(
    dataset: Annotated[str, Argument(help="A dataset id. It needs no environment, actions or rewards.")],
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    settings: Settings = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Build afscq's certified graph on a dataset, and report its shape."""
    from af_agents.errors import require_agents_extra

    require_agents_extra("The graph report")
    from af_agents.algorithms.afscq import AFSCQ, graph_report
    from af_bench.reports import tables
    from af_datasets import load_arrays

    chosen = AFSCQ(**parse_settings(settings)).settings
    report = graph_report(load_arrays(dataset), chosen, seed)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        tables.show(tables.diagnostics(f"The certified graph of {dataset}", dict(report)))


def demo(
    seeds: Seeds = "0,1,2",
    out: Annotated[Path, Option(help="Folder for the results.")] = RESULTS / "demo",
) -> None:
    """Generate two datasets and compare four agents on them."""
    from af_agents.errors import require_agents_extra
    from af_bench import evaluate
    from af_bench.reports import tables

    require_agents_extra("The demo")
    for dataset in DEMO_DATASETS:
        compared = [
            evaluate(agent, dataset, seeds=parse_seeds(seeds), out=folder_for(out, dataset, agent))
            for agent in DEMO_AGENTS
        ]
        tables.show(tables.comparison(compared))
    print(f"Results, videos and pictures of the graphs are under {out}", file=sys.stderr)


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Whatever an agent or its libraries print must not end up inside the JSON."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
