import os
import re
import shlex
import subprocess
import sys
import textwrap
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from af_agents import make_agent
from af_bench.running.conditions import Conditions
from af_bench.running.grounding import grounding_for
from af_bench.running.harness import results_of
from af_bench.running.recipe import Recipe
from af_bench.running.runner import Plan
from af_datasets import ActionFreeData, Grounding, Labels

REPOSITORY = Path(__file__).parent.parent


def slow_except(cases, *quick):
    """The cases of a parametrised test. `make test` runs the quick ones, and `make test-all` all."""
    cases = list(cases)
    assert all(case in cases for case in quick)
    return [
        case
        if case in quick
        else pytest.param(*case if type(case) is tuple else [case], marks=pytest.mark.slow)
        for case in cases
    ]


def samples_of(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def without(*packages):
    """Code that makes these packages look uninstalled."""
    return f"""
        import sys
        from importlib.machinery import PathFinder
        find_spec = PathFinder.find_spec
        PathFinder.find_spec = lambda name, *rest: None if name in {packages} else find_spec(name, *rest)
    """


WITHOUT_EXTRA = without("torch", "safetensors", "stable_baselines3")


def python(*parts, check=True, **environment):
    """Run code in a fresh process. A variable given as None is unset."""
    variables = {key: value for key, value in (os.environ | environment).items() if value is not None}
    code = "\n".join(textwrap.dedent(part) for part in parts)
    done = subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True, text=True, timeout=300
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def afbench(*arguments):
    # -P keeps the working folder off the path, as the installed command does.
    command = [sys.executable, "-P", "-m", "af_bench", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def run_commands_of(page):
    for line in re.findall(r"^afbench (.*)", page.read_text(encoding="utf-8"), re.MULTILINE):
        done = afbench(*shlex.split(line))
        assert done.returncode == 0, done.stderr


def fitted(name, testbed, seed=0, **settings):
    agent = make_agent(name, **settings)
    probes, uses_actions = getattr(agent, "probes_wanted", 0), getattr(agent, "uses_actions", False)
    agent.fit(testbed.data, grounding_for(testbed, None, probes, seed, uses_actions), seed)
    return agent


def evaluated_here(agent, dataset, seed=0, settings=None, out=None, **conditions):
    """One seed in this process, as `afbench run` does it. A new process would take seconds to start."""
    conditions = Conditions(**conditions)
    plan = Plan(dataset, [seed], conditions.labels, out and Path(out))
    return results_of(Recipe(agent, settings or {}), conditions, [plan], 1, new_process=True)[0]


def mean_return(agent, env, episodes):
    total = 0.0
    for seed in range(episodes):
        agent.reset()
        observation, done = env.reset(seed=seed)[0], False
        while not done:
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            total, done = total + reward, terminated or truncated
    return total / episodes


def data_of(episodes, rewards=None, terminated=False):
    """Action-free data from lists of observations, by one demonstrator."""
    bounds = np.cumsum([0, *(len(episode) - 1 for episode in episodes)])
    last = np.isin(np.arange(1, bounds[-1] + 1), bounds)
    return ActionFreeData(
        observations=np.concatenate(episodes).astype(np.float32),
        rewards=np.zeros(len(last)) if rewards is None else np.asarray(rewards, dtype=float),
        terminations=last & terminated,
        truncations=last & (not terminated),
        demonstrator_ids=np.zeros(len(last), dtype=int),
        episode_bounds=bounds,
    )


def shuffled(data):
    """The same episodes, with their demonstrators dealt out at random."""
    owners = np.random.default_rng(0).permutation(data.demonstrator_ids[data.episode_bounds[:-1]])
    return replace(data, demonstrator_ids=owners[data.episode_ids])


def share_explained(latents, wanted):
    inputs = np.column_stack([latents, np.ones(len(latents))])
    return (
        1
        - (wanted - inputs @ np.linalg.lstsq(inputs, wanted)[0]).var(axis=0).sum() / wanted.var(axis=0).sum()
    )


def fully_labelled(data, actions, count):
    return Grounding(gym.spaces.Discrete(count), Labels(data, np.arange(len(data)), np.asarray(actions)))


def timeless(result):
    return result | {
        "seeds": [seed | {"fit_seconds": 0, "evaluation_seconds": 0} for seed in result["seeds"]]
    }


@contextmanager
def served(folder):
    """The address of a web server on loopback."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder.absolute())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
