"""What isolation and fresh processes cost, and what `--jobs` gains. Needs two idle cores."""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np

import af_datasets
from af_agents import make_agent
from af_agents.algorithms.bco import BCO
from af_bench import open_task
from benchmarks.command_cost import cost_of
from benchmarks.command_line import run_parts
from benchmarks.manual import markdown
from benchmarks.speed.measuring import seconds_of

TESTS, RUNS = 9, 3
# Isolation weighs most where fitting is quick and episodes are many and short.
ISOLATED = [
    ("scql", "grid-stitch"),
    ("afscq", "grid-slip"),
    ("afscq-diverse", "fork-chance"),
    ("afscq", "point-maze"),
    ("bco", "reacher"),
]
SIDE_BY_SIDE = [("afscq", "point-maze"), ("bco", "hopper")]
# Runs of about a minute: a world, its seeds, and the policy's training steps.
MINUTES = [("hopper", 3, 11_000), ("grid-slip", 6, 6_000)]


class Outsider(BCO):
    """`bco` as somebody else's agent, so that each seed gets a fresh process."""


def fetched(name: str) -> str:
    return af_datasets.load(f"af/{name}/diverse-v0").id


def isolation(name: str, world: str) -> list[str]:
    """One fitted agent takes both tests, since two fits differ by more than isolation costs."""
    agent = make_agent(name)
    with open_task(fetched(world), uses_actions=getattr(agent, "uses_actions", False)) as task:
        fit = seconds_of(agent.fit, task.data, task.grounding, task.seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "An earlier test")  # which adapted on purpose
            turns = [[seconds_of(task.test, agent, adapt=own) for own in (True, False)] for _ in range(TESTS)]
    shared, isolated = np.min(turns, axis=0)
    times = [f"{seconds:.2f} s" for seconds in (fit, shared, isolated)]
    return [f"`{name}` on {world}", *times, f"{(isolated - shared) / (fit + shared):+z.1%}"]


def fresh_processes(world: str, seeds: int, steps: int) -> list[str]:
    """Beside the same training in one process, whose episodes are neither isolated nor replayed."""
    dataset, listed = fetched(world), ",".join(map(str, range(seeds)))
    agents = {"bco": ["--adapt"], "benchmarks.speed.isolation_and_jobs:Outsider": []}
    times: dict[str, list[float]] = {agent: [] for agent in agents}
    for agent in [*agents] * RUNS:
        with tempfile.TemporaryDirectory() as out:
            options = "--seeds", listed, "--set", f"policy_steps={steps}", "--out", out, *agents[agent]
            times[agent].append(cost_of("run", agent, dataset, *options)["seconds"])
    plain, guarded = map(min, times.values())
    return [f"{seeds} seeds on {world}", f"{plain:.1f} s", f"{guarded:.1f} s", f"{guarded / plain - 1:+z.1%}"]


def side_by_side(agent: str, name: str) -> list[str]:
    dataset, returns = fetched(name), set()
    times: dict[int, list[tuple[float, float]]] = {1: [], 2: []}
    for count in [*times] * RUNS:
        with tempfile.TemporaryDirectory() as out:
            cost = cost_of("run", agent, dataset, "--seeds", "0,1,2,3", "--jobs", count, "--out", out)
            seeds = json.loads(Path(out, "result.json").read_text())["seeds"]
        in_seeds = np.mean([seed["fit_seconds"] + seed["evaluation_seconds"] for seed in seeds])
        times[count].append((cost["seconds"], in_seeds))
        returns.add(tuple(seed["return"] for seed in seeds))
    if len(returns) > 1:
        raise RuntimeError(f"{agent} on {name} gave different returns: {returns}")
    (one, alone), (two, beside) = (np.median(runs, axis=0) for runs in times.values())
    whole = [f"{one:.0f} s", f"{two:.0f} s", f"{one / two:.2f}×"]
    return [f"`{agent}` on {name}", *whole, f"{alone:.1f} s", f"{beside:.1f} s"]


def episodes() -> None:
    for case in ISOLATED[:2]:  # so that no fit below is charged for imports
        isolation(*case)
    header = ["one seed", "fit", "test with `--adapt`", "isolated test", "added to the run"]
    print(markdown(header, [isolation(*case) for case in ISOLATED]))


def processes() -> None:
    header = ["`bco`", "one process, with `--adapt`", "fresh processes, isolated", "added"]
    print(markdown(header, [fresh_processes(*case) for case in MINUTES]))


def jobs() -> None:
    header = ["four seeds", "`--jobs 1`", "`--jobs 2`", "speed-up", "a seed alone", "beside another"]
    print(markdown(header, [side_by_side(*case) for case in SIDE_BY_SIDE]))


def main() -> None:
    run_parts(__doc__, {part.__name__: part for part in (episodes, processes, jobs)})


if __name__ == "__main__":
    main()
