"""The baselines on their tuning seeds, on the code as it stands. For docs/tuning.md.

    python -m benchmarks.experiments.tuning_seeds run [SECTION ...]
    python -m benchmarks.experiments.tuning_seeds publish

Finished seeds are kept under results/published and skipped, and several of these may run side by side. To
include the public CartPole log, first import it with --env CartPole-v1 as public/cartpole-v0.
"""

import json
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import minari
import numpy as np
from filelock import FileLock, Timeout

from af_agents import NotIdentifiableWarning
from af_agents.encoders.encode import EncoderSettings, encoded
from af_bench.evaluation.testbed import open_testbed
from af_bench.records.results import Result, summarise
from af_bench.reports.tables import with_margin
from af_bench.suites import short_name
from benchmarks.cached_runs import evaluate_label, folder
from benchmarks.experiments.gymnasium_tasks import record_classic
from benchmarks.manual import MISSING, publish_table

PAGE, SEEDS = "docs/tuning.md", (100, 101, 102)
ENCODER, SHUFFLED = "encoder", "encoder-shuffled"


def diverse(*names: str) -> list[str]:
    return [f"af/{name}/diverse-v0" for name in names]


CONTINUOUS = [
    "public/cartpole-v0",
    *(f"outside/{name}-v0" for name in ("cartpole", "acrobot", "mountain-car")),
]
CATEGORICAL = ["outside/taxi-v0", "outside/frozen-lake-v0"]
# Each section's blocks of agents, datasets and seeds.
SECTIONS = {
    "outside": [
        (["scql", "afscq", "afscq-diverse", "idm-iql"], CONTINUOUS, SEEDS),
        (["scql"], CATEGORICAL, SEEDS),
    ],
    "pixels": [
        (["lapo", "laom"], diverse("point-maze-pixels"), SEEDS),
        (
            [f"{agent} labels=400" for agent in ("bc-labels", "lapo", "laom")],
            diverse("half-cheetah-pixels"),
            SEEDS,
        ),
    ],
    "decoys": [([ENCODER, SHUFFLED], diverse("decoy-maze-pixels"), SEEDS)],
    "fourier": [
        (
            [f"{agent} fourier_features={count}" for agent in ("iql", "cql") for count in (0, 32)],
            diverse("point-maze", "point-maze-thin", "half-cheetah"),
            SEEDS,
        )
    ],
}


def path_of(label: str, dataset: str, seed: int) -> Path:
    return folder(label, dataset) / f"tuning-seed-{seed}.json"


def encoder_seed(dataset: str, seed: int, shuffled: bool) -> Result:
    """The share of the latent's variance that is linear in the agent's position, and whether it warned."""
    with open_testbed(dataset) as testbed, warnings.catch_warnings(record=True, action="always") as caught:
        data = testbed.data
        if shuffled:
            owners = np.random.default_rng(seed).permutation(data.demonstrator_ids[data.episode_bounds[:-1]])
            data = replace(data, demonstrator_ids=owners[data.episode_ids])
        latents = encoded(data, EncoderSettings(encoder="demonstrator"), seed)[1]
        places = np.column_stack([testbed.positions, np.ones(len(latents))])
    missed = (latents - places @ np.linalg.lstsq(places, latents)[0]).var(axis=0).sum()
    warned = any(issubclass(warning.category, NotIdentifiableWarning) for warning in caught)
    return {"share": 1 - missed / latents.var(axis=0).sum(), "warned": warned}


def one_seed(label: str, dataset: str, seed: int) -> Result:
    if label in (ENCODER, SHUFFLED):
        return encoder_seed(dataset, seed, label == SHUFFLED)
    return evaluate_label(label, dataset, [seed], device="cpu")["seeds"][0]


def is_there(dataset: str) -> bool:
    """Records ours. The public log is not ours to ship."""
    if dataset.startswith("outside/") and dataset not in minari.list_local_datasets():
        name = dataset.removeprefix("outside/").removesuffix("-v0")
        record_classic(name)
    return not dataset.startswith("public/") or dataset in minari.list_local_datasets()


def cases(section: str) -> list[tuple[str, str, int]]:
    return [
        (a, d, seed)
        for agents, datasets, seeds in SECTIONS[section]
        for seed in seeds
        for d in datasets
        for a in agents
    ]


def run(*sections: str) -> None:
    wanted = [case for section in sections or SECTIONS for case in cases(section)]
    for case in sorted(wanted, key=lambda case: case[2]):
        path = path_of(*case)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(path.with_suffix(".lock"), timeout=0):
                if not path.exists() and is_there(case[1]):
                    path.write_text(json.dumps(one_seed(*case)))
        except Timeout:
            continue


def finished(section: str) -> dict[tuple[str, str], list[Result]]:
    """The seeds of each agent and dataset."""
    found: dict[tuple[str, str], list[Result]] = {}
    for label, dataset, seed in cases(section):
        if path_of(label, dataset, seed).exists():
            found.setdefault((label, dataset), []).append(
                json.loads(path_of(label, dataset, seed).read_text())
            )
    if not found:
        sys.exit(f"No run of {section} is finished. First: python -m benchmarks.experiments.tuning_seeds run")
    return found


def name_of(dataset: str) -> str:
    return short_name(dataset) if dataset.startswith("af/") else dataset.removesuffix("-v0")


def cell(seeds: list[Result] | None, key: str = "score") -> str:
    if not seeds:
        return MISSING
    return with_margin(summarise(seeds), key) + f" (n={len(seeds)})" * (len(seeds) < len(SEEDS))


def scores(section: str) -> None:
    runs = finished(section)
    agents, datasets = (list(dict.fromkeys(column)) for column in zip(*runs, strict=True))
    rows = [
        [name_of(dataset), *(cell(runs.get((agent, dataset))) for agent in agents)] for dataset in datasets
    ]
    publish_table(PAGE, section, ["task", *agents], rows)


def publish_all() -> None:
    scores("outside")
    scores("fourier")
    rows = [
        [name_of(dataset), label, cell(seeds), cell(seeds, "latent_action_fit")]
        for (label, dataset), seeds in finished("pixels").items()
    ]
    publish_table(PAGE, "pixels", ["task", "agent", "score", "latent action fit"], rows)
    rows = [
        [
            "shuffled" if label == SHUFFLED else "true",
            ", ".join(f"{seed['share']:.3f}" for seed in seeds),
            f"{sum(seed['warned'] for seed in seeds)} of {len(seeds)}",
        ]
        for (label, _), seeds in finished("decoys").items()
    ]
    publish_table(PAGE, "decoys", ["ids", "share of the latent, by seed", "warned"], rows)


def main() -> None:
    match sys.argv[1:]:
        case ["run", *sections] if set(sections) <= set(SECTIONS):
            run(*sections)
        case ["publish"]:
            publish_all()
        case _:
            sys.exit(f"{__doc__}\nThe sections are: {', '.join(SECTIONS)}.")


if __name__ == "__main__":
    main()
