"""`afbench run` and `afbench demo`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from af_bench.cli.options import (
    Adapt,
    AgentName,
    Device,
    HideIds,
    HideRewards,
    Jobs,
    LabelsIn,
    OnlineSteps,
    OutsideData,
    Probes,
    Seeds,
    Settings,
    parse_integers,
    parse_settings,
)
from af_bench.cli.streams import output_to_stderr
from af_bench.records.folders import RESULTS, folder_for
from af_datasets.progress import say

DEMO_DATASETS = ("af/grid-stitch/diverse-v0", "af/point-maze/diverse-v0")
DEMO_AGENTS = ("afscq", "nocert", "nn", "scql")
# Only this run trains networks. The others take less time than starting a process for each seed.
_DEMO_JOBS = {("scql", "af/point-maze/diverse-v0"): 3}


def run(
    agent: AgentName,
    dataset: Annotated[str, Argument(help="A dataset id, such as af/point-maze/diverse-v0.")],
    seeds: Seeds = "0,1,2",
    labels: Annotated[
        str | None,
        Option(
            help="Actions to reveal. Several, like 16,64,256, give a curve.", show_default="the task's budget"
        ),
    ] = None,
    labels_in: LabelsIn = None,
    probes: Probes = None,
    settings: Settings = None,
    hide_rewards: HideRewards = False,
    hide_ids: HideIds = False,
    outside_data: OutsideData = None,
    online_steps: OnlineSteps = None,
    device: Device = "auto",
    adapt: Adapt = False,
    jobs: Jobs = 1,
    out: Annotated[
        Path | None, Option(help="Folder for the result.", show_default="results/DATASET/AGENT")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print result.json instead of a table.")] = False,
    files: Annotated[bool, Option(help="Write the result, its traces, the curves and checkpoints.")] = True,
    pictures: Annotated[bool, Option(help="Write a video and a picture of the graph beside them.")] = True,
    lifeline: Annotated[Path | None, Option(hidden=True, help="End when this lock is released.")] = None,
) -> None:
    """Fit an agent on a dataset and measure it."""
    from af_bench.records import results
    from af_bench.reports import tables
    from af_bench.running.conditions import Conditions, checked_seeds
    from af_bench.running.harness import results_of
    from af_bench.running.label_curves import curve_plans, write_curve
    from af_bench.running.recipe import Recipe
    from af_bench.running.runner import Plan
    from af_datasets.generating.lifeline import end_with

    if lifeline:
        end_with(lifeline)
    # As with `python -m`, an agent's module may lie in the working folder.
    sys.path.append(str(Path.cwd()))
    folder = (out or folder_for(RESULTS, dataset, agent)) if files else None
    budgets = [] if labels is None else parse_integers(labels, "--labels", "16,64,256")
    recipe, first = Recipe(agent, parse_settings(settings)), budgets[0] if budgets else None
    conditions = Conditions(
        first, cast(Any, labels_in), probes, hide_rewards, hide_ids, adapt, outside_data, online_steps, device
    )
    plan = Plan(dataset, checked_seeds(parse_integers(seeds)), first, folder, pictures)
    with output_to_stderr(for_good=as_json) as output:
        if len(budgets) > 1:
            outcome: Any = results_of(recipe, conditions, curve_plans(plan, budgets), jobs)
            write_curve(outcome, folder)
        else:
            (outcome,) = results_of(recipe, conditions, [plan], jobs, new_process=True)
        if as_json:
            print(results.as_json(outcome), file=output)
            return
    if len(budgets) > 1:
        tables.show(tables.label_curve(outcome))
        return
    if outcome["episodes_per_seed"]:
        tables.show(tables.details(outcome))
    else:
        print(f"{dataset} has no environment, so {agent} was fitted but not evaluated.\n")
    if report := outcome["seeds"][0]["diagnostics"]:
        tables.show(tables.diagnostics("The agent's own report, first seed", report))


def graph(
    dataset: Annotated[str, Argument(help="A dataset id. It needs no environment, actions or rewards.")],
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    settings: Settings = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Build afscq's certified graph on a dataset, and report its shape."""
    from af_agents.errors import require_agents_extra

    require_agents_extra("The graph report")
    from af_agents.algorithms.afscq import AFSCQ
    from af_bench.reports import tables
    from af_datasets import load_arrays

    report = AFSCQ(**parse_settings(settings)).graph_report(load_arrays(dataset), seed)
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
            evaluate(
                agent,
                dataset,
                seeds=parse_integers(seeds),
                jobs=_DEMO_JOBS.get((agent, dataset), 1),
                out=folder_for(out, dataset, agent),
            )
            for agent in DEMO_AGENTS
        ]
        tables.show(tables.comparison(compared))
    say(f"Results, videos and pictures of the graphs are under {out}")
