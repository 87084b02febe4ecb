"""One run: an agent on a dataset, over several seeds."""

import time
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from af_agents import Agent
from af_bench.evaluation.guards import agent_code
from af_bench.evaluation.noise import rewound, seed_globals
from af_bench.evaluation.testbed import Testbed, open_testbed
from af_bench.records.results import Result, joined
from af_bench.records.run_folder import RunFolder, save_agent
from af_bench.running.arguments import checked_count, checked_seeds
from af_bench.running.assessment import Assessment, Terms, assess
from af_bench.running.grounding import grounding_for
from af_bench.running.processes import Workers
from af_bench.running.recipe import Recipe
from af_bench.running.workspace import Workspace, device_for, workspace
from af_datasets.progress import say

_SeedRun = tuple[Result, Assessment]


def evaluate(
    agent: str | type[Agent],
    dataset: str,
    *,
    seeds: Iterable[int] = (0, 1, 2),
    labels: int | None = None,
    probes: int | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    out: str | Path | None = None,
    pictures: bool = True,
    adapt: bool = False,
    jobs: int = 1,
) -> Result:
    """Fit a new agent for each seed and measure it. Gives the document that `afbench run` writes.

    `agent` is a built-in name, `package.module:Class` or a class. `labels` defaults to the task's
    budget, or to all for an agent that uses actions, and `probes` to the agent's `probes_wanted`.
    With `adapt`, one agent plays all of a seed's episodes. `jobs` seeds run side by side.
    With `out`, each seed is kept there as it finishes. A seed's error is raised once the others have run.
    """
    seeds, recipe = checked_seeds(seeds), Recipe(agent, dict(settings or {}))
    jobs = min(checked_count("jobs", jobs, least=1), len(seeds))
    with Workers(jobs) as workers:
        terms = workers.warm_up(partial(_terms, recipe, labels, probes, device, adapt))
        with (
            open_testbed(dataset) as testbed,
            nullcontext() if out is None else RunFolder(Path(out), terms.stated(testbed)) as folder,
            workspace(testbed, terms, folder.path if folder else None) as work,
        ):
            runs, errors = dict[int, _SeedRun](), dict[int, Exception]()
            calls = {seed: partial(_run_seed, recipe, terms, work, seed) for seed in seeds}
            for seed, outcome in workers.each(calls, testbed):
                if isinstance(outcome, Exception):
                    errors[seed] = outcome
                    continue
                runs[seed] = outcome
                result = joined([runs[done][0] for done in seeds if done in runs])
                result["seeds_missing"] = [left for left in seeds if left not in runs]
                if folder:
                    folder.keep(result, seed, outcome[1].trace)
            if errors:
                raise _first_failure(errors, seeds, folder if runs else None)
            if folder and pictures:
                from af_bench.reports.plots import write_pictures

                first = runs[seeds[0]][1]
                write_pictures(testbed, terms.agent, first.first, first.audit, folder.path)
    return result


def _terms(recipe: Recipe, labels: int | None, probes: int | None, device: str, adapt: bool) -> Terms:
    traits = recipe.traits()
    return Terms(
        recipe.name,
        traits.settings,
        None if labels is None else checked_count("labels", labels),
        checked_count("probes", traits.probes_wanted if probes is None else probes),
        traits.uses_actions,
        device_for(recipe.name, device),
        bool(adapt),
    )


def _run_seed(recipe: Recipe, terms: Terms, work: Workspace, seed: int, testbed: Testbed) -> _SeedRun:
    data = testbed.data_copy()
    grounding = grounding_for(testbed, terms.labels, terms.probes, seed, terms.uses_actions, data)
    say(f"Fitting {terms.agent} on {testbed.dataset_id}, seed {seed}")
    with rewound(), agent_code(), work.training(seed) as options:
        seed_globals(seed)
        agent = recipe.build()
        started = time.perf_counter()
        agent.fit(data, grounding, seed)
        seconds = time.perf_counter() - started + sum(options.seconds_saved)
        if work.out:
            save_agent(agent, work.out, seed)
        assessment = assess(testbed, agent, grounding, seed, terms.adapt)
    return assessment.result(testbed, terms, seconds), assessment


def _first_failure(errors: dict[int, Exception], seeds: list[int], folder: RunFolder | None) -> Exception:
    failed = [seed for seed in seeds if seed in errors]
    if len(failed) < len(seeds) or len({str(error) for error in errors.values()}) > 1:
        for seed in failed:
            say(f"Seed {seed} failed: {type(errors[seed]).__name__}: {errors[seed]}")
    if folder:
        say(f"The other seeds are kept in {folder.result_path}")
    return errors[failed[0]]
