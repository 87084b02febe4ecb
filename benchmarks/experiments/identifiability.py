"""Measures the tables and the figure of docs/identifiability.md: all, or the sections named."""

import warnings
from itertools import permutations

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment

from af_agents import min_volume
from af_bench.comparing.statistics import margin
from af_bench.reports.tables import with_margin
from af_datasets.tasks.lookup import find_task, variant_id
from benchmarks.cached_runs import SEEDS, run
from benchmarks.command_line import run_parts
from benchmarks.manual import publish_table
from benchmarks.paths import IMAGES

PAGE = "docs/identifiability.md"


def factorisation_trial(mix: str, samples: int | None, seed: int) -> float | None:
    """The kernels' mean total-variation error, or None if they are reported as not identifiable."""
    rng, pure = np.random.default_rng(seed), np.eye(4)
    kernels = 0.7 * pure + 0.3 * rng.dirichlet(np.ones(4), 4).T
    policies = {
        "4 pure and 4 mixed": np.hstack([pure, rng.dirichlet(np.ones(4), 4).T]),
        "12 two-action mixes, none pure": np.array([0.8 * a + 0.2 * b for a, b in permutations(pure, 2)]).T,
        "4 who all err one time in five": 0.8 * pure + 0.05,
        "8 clones": np.tile(rng.dirichlet(np.ones(4))[:, None], 8),
    }[mix]
    distribution = kernels @ policies
    with warnings.catch_warnings(record=True, action="always") as warned:
        found, _ = min_volume(rng.multinomial(samples, distribution.T).T if samples else distribution, 4)
    distances = np.abs(found[:, :, None] - kernels[:, None]).sum(axis=0) / 2
    return None if warned else distances[linear_sum_assignment(distances)].mean()


def factorisation() -> None:
    def cell(mix: str, samples: int | None) -> str:
        errors = [error for seed in SEEDS if (error := factorisation_trial(mix, samples, seed)) is not None]
        refused = f"not identifiable in {len(SEEDS) - len(errors)} of {len(SEEDS)}"
        return "; ".join(
            [f"{np.mean(errors):.2g}" for _ in errors[:1]] + [refused] * (len(errors) < len(SEEDS))
        )

    mixes = [
        "4 pure and 4 mixed",
        "12 two-action mixes, none pure",
        "4 who all err one time in five",
        "8 clones",
    ]
    rows = [[mix, *(cell(mix, samples) for samples in (100, 1000, None))] for mix in mixes]
    publish_table(
        PAGE, "factorisation", ["demonstrators", "100 samples each", "1,000", "exact distribution"], rows
    )


def regrets() -> None:
    rows = []
    for agent in ("afscq", "afscq-paper", "afscq-diverse", "nocert", "nn", "bco", "random"):
        twins = [run(agent, f"af/fork-{twin}/single-v0") for twin in ("choice", "chance")]
        optima = sum(find_task(result["dataset"]).best_return for result in twins)
        sums = optima - np.sum([[seed["return"] for seed in result["seeds"]] for result in twins], axis=0)
        rows.append(
            [
                agent,
                *(with_margin(result, "return") for result in twins),
                f"{sums.mean():.3f}±{margin(sums):.3f}",
            ]
        )
    publish_table(PAGE, "regrets", ["agent", "fork-choice", "fork-chance", "sum of regrets"], rows)


def recovery() -> None:
    metrics = ["label_accuracy", "kernel_error", "policy_error"]
    cases = [(name, "afscq-diverse") for name in ("grid-slip", "swirl", "swirl-islands")] + [("swirl", "bco")]
    rows = [
        [name, agent, *(with_margin(run(agent, f"af/{name}/diverse-v0"), key) for key in metrics)]
        for name, agent in cases
    ]
    publish_table(PAGE, "recovery", ["task", "agent", "label accuracy", "kernel error", "policy error"], rows)


def diversity() -> None:
    figure, diversities = Figure(figsize=(9, 3.8), layout="constrained"), (0, 0.25, 0.5, 0.75, 1)
    panels = dict(zip(("kernel_error", "return"), figure.subplots(1, 2), strict=True))
    for steps in (3_000, 10_000, 30_000):
        datasets = [variant_id("af/grid-slip/diverse-v0", steps=steps, diversity=d) for d in diversities]
        results = [run("afscq-diverse", dataset) for dataset in datasets]
        for key, axes in panels.items():
            axes.plot(diversities, [result[key] for result in results], "o-", label=f"{steps:,} steps")
            axes.fill_between(
                diversities, *np.transpose([result["intervals"][key] for result in results]), alpha=0.2
            )
            axes.set(xlabel="diversity (0: clones, 1: sufficiently scattered)", ylabel=key.replace("_", " "))
    panels["return"].axhline(
        find_task("af/grid-slip/diverse-v0").best_return, color="k", ls=":", label="optimum"
    )
    panels["return"].legend(frameon=False)
    panels["kernel_error"].set_ylim(bottom=0)
    figure.suptitle("afscq-diverse on GridSlip")
    figure.savefig(IMAGES / "diversity.png", dpi=100)


def main() -> None:
    run_parts(__doc__, {part.__name__: part for part in (factorisation, recovery, regrets, diversity)})


if __name__ == "__main__":
    main()
