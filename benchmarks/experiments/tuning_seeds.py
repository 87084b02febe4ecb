"""The baselines on their tuning seeds, on the code as it stands. For docs/tuning.md.

    python -m benchmarks.experiments.tuning_seeds run [SECTION ...]
    python -m benchmarks.experiments.tuning_seeds publish [SECTION ...]

Finished seeds are kept under results/published and skipped, and several of these may run side by side.
"""

import json
import sys
import tempfile
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from af_agents import NotIdentifiableWarning
from af_agents.encoders.encode import EncoderSettings, encoded
from af_bench.evaluation.testbed import open_testbed
from af_bench.records.folders import RESULT_FILE
from af_bench.records.results import Result
from benchmarks.cached_runs import folder
from benchmarks.command_cost import cost_of
from benchmarks.manual import publish_table

PAGE, SEEDS = "docs/tuning.md", (100, 101, 102)
ENCODER, SHUFFLED = "encoder", "encoder-shuffled"


def instances(task: str, count: int) -> list[str]:
    return [f"{task}-instance{100 + number}" for number in range(count)]


ROBOTS = ["half-cheetah/diverse", "pusher/diverse", "hopper/diverse"]
CHANCE, PATCHWORK = instances("chance/hard", 3), instances("patchwork/easy", 5)
# Each section's rows: a name, the tasks that it is the mean of, and the agents.
SECTIONS = {
    "states": [
        ("easy Grounding", ["grounding/easy"], ["bco-best"]),
        ("HalfCheetah, Pusher and Hopper", ROBOTS, ["bc-labels"]),
        ("Tabletop play", ["tabletop/play"], ["afscq", "nocert", "idm-iql", "scql"]),
    ],
    "pixels": [
        ("Reacher", ["reacher-pixels/diverse"], ["afscq", "scql"]),
        ("HalfCheetah", ["half-cheetah-pixels/diverse"], ["afscq", "scql"]),
        ("Tabletop", ["tabletop-pixels/diverse"], ["afscq", "bco-best", "lapo", "laom"]),
        ("Tabletop, distracted", ["tabletop-pixels/distracted"], ["afscq", "bco-best"]),
    ],
    "parts": [
        (
            "hard Chance, instances 100 to 102",
            CHANCE,
            ["afscq-diverse", "afscq-diverse pooling=false", "afscq"],
        ),
        (
            "easy Patchwork, instances 100 to 104",
            PATCHWORK,
            ["afscq-diverse", "afscq-diverse switching=false", "bco-best"],
        ),
        (
            "DecoyMaze from pixels",
            ["decoy-maze-pixels/diverse"],
            ["afscq-diverse", "afscq-diverse encoder=inverse"],
        ),
    ],
    "decoys": [("DecoyMaze from pixels", ["decoy-maze-pixels/diverse"], [ENCODER, SHUFFLED])],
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
    agent, *settings = label.split()
    with tempfile.TemporaryDirectory() as out:
        options = [
            "--seeds",
            seed,
            "--device",
            "cpu",
            "--out",
            out,
            *(f"--set={setting}" for setting in settings),
        ]
        cost = cost_of("run", agent, dataset, *options)
        result = json.loads(Path(out, RESULT_FILE).read_text())
    return result["seeds"][0] | {"megabytes": cost["megabytes"]}


def cases(tasks: list[str], label: str) -> list[tuple[str, str, int]]:
    return [(label, f"af/{task}-v0", seed) for seed in SEEDS for task in tasks]


def run(*sections: str) -> None:
    rows = [row for section in sections or SECTIONS for row in SECTIONS[section]]
    wanted = [case for _, tasks, labels in rows for label in labels for case in cases(tasks, label)]
    for dataset, seed in sorted(dict.fromkeys(case[1:] for case in wanted), key=lambda pair: pair[1]):
        # One process takes all agents of a seed, or the others would wait for the encoder that they share.
        with suppress(Timeout), FileLock(path_of("claims", dataset, seed).with_suffix(".lock"), timeout=0):
            for case in wanted:
                if case[1:] == (dataset, seed) and not (path := path_of(*case)).exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text(json.dumps(one_seed(*case)))


def finished(tasks: list[str], label: str) -> list[Result]:
    paths = [path_of(*case) for case in cases(tasks, label)]
    if missing := [path for path in paths if not path.exists()]:
        sys.exit(f"{missing[0]} is missing. First: python -m benchmarks.experiments.tuning_seeds run")
    return [json.loads(path.read_text()) for path in paths]


def score_cells(runs: list[Result]) -> list[str]:
    by_seed = np.reshape([run["score"] for run in runs], (len(SEEDS), -1)).mean(axis=1)
    return [
        f"{by_seed.mean():z.0f}",
        ", ".join(f"{score:z.0f}" for score in by_seed),
        f"{max(run['fit_seconds'] + run['evaluation_seconds'] for run in runs):.0f} s",
        f"{max(run['megabytes'] for run in runs):,.0f} MB",
    ]


def publish_section(section: str) -> None:
    runs = [
        (name, label, finished(tasks, label)) for name, tasks, labels in SECTIONS[section] for label in labels
    ]
    if section != "decoys":
        rows = [[name, f"`{label}`", *score_cells(seeds)] for name, label, seeds in runs]
        publish_table(PAGE, section, ["task", "agent", "score", "by seed", "slowest run", "memory"], rows)
        return
    rows = [
        [
            "shuffled" if label == SHUFFLED else "true",
            ", ".join(f"{seed['share']:.3f}" for seed in seeds),
            f"{sum(seed['warned'] for seed in seeds)} of {len(seeds)}",
        ]
        for _, label, seeds in runs
    ]
    publish_table(PAGE, section, ["ids", "share of the latent, by seed", "warned"], rows)


def main() -> None:
    match sys.argv[1:]:
        case ["run", *sections] if set(sections) <= set(SECTIONS):
            run(*sections)
        case ["publish", *sections] if set(sections) <= set(SECTIONS):
            for section in sections or SECTIONS:
                publish_section(section)
        case _:
            sys.exit(f"{__doc__}\nThe sections are: {', '.join(SECTIONS)}.")


if __name__ == "__main__":
    main()
