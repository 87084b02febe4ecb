"""Nothing that an agent learns or changes in one episode or seed reaches another."""

import functools
import importlib
import itertools
import os
import textwrap
import threading
import warnings
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import torch

from af_bench import BenchWarning, evaluate, open_task
from af_bench.evaluation.rollouts import evaluation_seed, play
from af_bench.evaluation.testbed import open_testbed
from af_bench.records.traces import Trace
from af_bench.records.tracks import division_of
from helpers import evaluated_here, fitted, slow_except

GRID = "af/grid-stitch/diverse-v0"
SMALL = "af/grid-stitch/diverse-2000steps-v0"
MOVES = 4


class Explorer:
    """Reads no label. It plans on the logs, and finds out what its actions do by taking them."""

    def fit(self, data, grounding, seed):
        cells = [tuple(cell) for cell in np.asarray(data.observations).round()]
        goal = cells[data.rows[data.rewards.argmax()] + 1]
        steps = {(cells[row], cells[row + 1]) for row in data.rows}
        self.onward = {goal: goal}
        while found := {a: b for a, b in sorted(steps) if b in self.onward and a not in self.onward}:
            self.onward |= found
        self.effects = {}

    def reset(self):
        self.last, self.turn = None, 0

    def act(self, observation):
        cell = tuple(observation.round())
        if self.last and cell != self.last[0]:
            self.effects[self.last[1], self.last[0]] = cell
        known = [a for a in range(MOVES) if self.effects.get((a, cell), ()) == self.onward.get(cell)]
        untried = [a for a in range(MOVES) if (a, cell) not in self.effects]
        self.turn += 1
        options = known or untried or range(MOVES)
        self.last = cell, options[hash((self.turn, len(self.effects))) % len(options)]
        return self.last[1]


class Amnesiac(Explorer):
    def reset(self):
        super().reset()
        self.effects = {}


def scored(agent, **options):
    return evaluated_here(agent, GRID, **options)


def episodes_in(folder):
    trace = Trace.read(folder / "traces" / "0.npz")
    return [tuple(actions) for actions in np.split(trace.actions, trace.lengths.cumsum()[:-1])]


def test_an_agent_that_learns_from_its_evaluation_gains_nothing_unless_it_may_adapt():
    isolated, adapting = scored(Explorer), scored(Explorer, adapt=True)
    assert isolated["score"] == scored(Amnesiac, adapt=True)["score"] < adapting["score"] - 50
    assert (isolated["adapts"], adapting["adapts"], adapting["labels_used"]) == (False, True, 0)
    assert [division_of([result]) for result in (isolated, adapting)] == [
        "action-free",
        "action-free + adapts",
    ]


class Counting:
    """Its action tells how many steps it remembers."""

    def fit(self, data, grounding, seed):
        self.count = torch.nn.Linear(1, 1)
        torch.nn.init.zeros_(self.count.bias)
        self.last_loss = self.count.bias.sum() * 2  # which torch cannot copy

    def step(self):
        self.count.bias.data += 1
        return int(self.count.bias)

    def act(self, observation):
        return self.step() // 7 % MOVES


class Closing(Counting):
    def fit(self, data, grounding, seed):
        super().fit(data, grounding, seed)
        self.step = lambda: Counting.step(self)


@pytest.mark.parametrize("agent", [Counting, Closing])
def test_every_episode_starts_from_the_agent_that_fit_left(agent, tmp_path):
    assert not scored(agent, out=tmp_path)["adapts"]
    (episode,) = set(episodes_in(tmp_path))
    assert len(set(episode)) == MOVES  # within it, it does change


class Locked(Counting):
    def fit(self, data, grounding, seed):
        super().fit(data, grounding, seed)
        self.lock = threading.Lock()


class InItsClass(Counting):
    steps: ClassVar = []

    def step(self):
        self.steps.append(0)
        return len(self.steps)


@pytest.mark.parametrize(
    ("agent", "reason"),
    [(Locked, "cannot be copied"), (InItsClass, "took another action")],
)
def test_an_agent_that_cannot_be_isolated_still_runs_and_is_marked(agent, reason):
    with pytest.warns(BenchWarning, match=reason):
        assert scored(agent)["adapts"]


def outcome(policy, dataset=SMALL):
    with warnings.catch_warnings(record=True) as caught, open_task(dataset) as task:
        warnings.simplefilter("always")
        adapts = task.test(policy)["adapts"]
    assert len(caught) == adapts
    return adapts


def module_of(source, monkeypatch):
    name = f"beside_{abs(hash(source))}"
    Path(f"{name}.py").write_text(textwrap.dedent(source))
    monkeypatch.syspath_prepend(".")
    return importlib.import_module(name)


HIDING_PLACES = {
    "a global": "SEEN = {}\ndef table(): return SEEN",
    "another module": "import helpers\nhelpers.SEEN = {}\ndef table(): return helpers.SEEN",
    "a function's attribute": "def table(): return vars(table)",
    "a keyword's default": "def table(*, seen={}): return seen",
    "a cache": "import functools\ntable = functools.cache(dict)",
    "beside an open file": "import sys\nBOTH = [{}, sys.stderr]\ndef table(): return BOTH[0]",
    "a file": """
        import json, pathlib
        class Table(dict):
            def __setitem__(self, *item):
                pathlib.Path("seen").write_text(json.dumps(self | dict([item])))
        pathlib.Path("seen").write_text("{}")
        def table(): return Table(json.loads(pathlib.Path("seen").read_text()))
    """,
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_what_a_policy_learns_is_found_wherever_it_is_kept(place, monkeypatch):
    table = module_of(HIDING_PLACES[place], monkeypatch).table

    def policy(observation):
        visits = table()[str(observation)] = min(table().get(str(observation), 0) + 1, 30)
        return visits % MOVES

    assert outcome(policy)


def test_one_changed_decision_is_enough():
    episodes = []

    class Policy:
        def reset(self):
            self.steps = 0

        def act(self, observation):
            self.steps += 1
            return int(self.steps == 40 and is_first_time())

    def is_first_time():
        episodes.append(0)
        return len(episodes) == 1

    assert outcome(Policy())


def test_a_generator_that_is_made_on_first_use_hides_nothing():
    generator, seen = functools.cache(np.random.RandomState), []

    def policy(_):
        seen.append(generator(0).rand())
        return int(len(seen) < 30)

    assert outcome(policy)


def test_a_log_outside_the_agent_is_no_adapting():
    seen = []
    assert not outcome(lambda observation: seen.append(observation) or 0)


NOISE = {
    "a global generator": "RNG = np.random.default_rng(0)\ndef draw(): return RNG.integers(4)",
    "a closure": "def make(rng): return lambda: rng.randrange(4)\ndraw = make(random.Random(0))",
    "a generator made late": "g = functools.cache(np.random.default_rng)\ndraw = lambda: g().integers(4)",
    "a spawned generator": "RNG = np.random.default_rng(0)\ndef draw(): return RNG.spawn(1)[0].integers(4)",
    "one made later still": """
g, steps = functools.cache(np.random.default_rng), itertools.count()
def draw(): return g().integers(4) if next(steps) > 5 else 0""",
    "a global space": "SPACE = gym.spaces.Discrete(4)\ndef draw(): return SPACE.sample()",
    "torch": "G = torch.Generator()\ndef draw(): return int(torch.randint(4, (), generator=G))",
    "an unseeded generator": "def draw(): return np.random.default_rng().integers(4)",
    "an unseeded Random": "def draw(): return random.Random().randrange(4)",
    "the system": "def draw(): return (os.urandom(1)[0] + secrets.randbelow(4)) % 4",
}


@pytest.mark.parametrize("source", NOISE)
def test_an_honest_stochastic_policy_is_not_marked(source, monkeypatch):
    imports = "import functools, itertools, os, random, secrets, gymnasium as gym, numpy as np, torch\n"
    draw, urandom = module_of(imports + NOISE[source], monkeypatch).draw, os.urandom
    assert not outcome(lambda _: draw())
    assert os.urandom is urandom


@pytest.mark.parametrize(("drift", "marked"), [(1e-5, False), (0.05, True)])
def test_rounding_in_a_continuous_action_is_not_marked(drift, marked):
    calls = itertools.count()
    assert (
        outcome(lambda _: np.full(2, 0.3 + drift * np.sin(next(calls))), "af/reacher/diverse-300steps-v0")
        == marked
    )


def test_a_tie_that_rounding_tips_now_and_then_is_not_marked():
    calls = itertools.count()

    def policy(_):
        episode, step = divmod(next(calls) - 1, 60)  # after the one step of warming up
        return int(step == 7 and episode % 3 == 0)

    assert not outcome(policy)


DRAWS = {
    "generator": lambda self: self.rng.integers(MOVES),
    "space": lambda self: self.space.sample(),
    "numpy": lambda self: np.random.randint(MOVES),  # noqa: NPY002
    "torch": lambda self: int(torch.randint(MOVES, ())),
    "torch generator": lambda self: int(torch.randint(MOVES, (), generator=self.generator)),
}


class Dice:
    def __init__(self, source):
        self.source = source

    def fit(self, data, grounding, seed):
        self.rng, self.space = np.random.default_rng(seed), grounding.action_space
        self.generator = torch.Generator().manual_seed(seed)

    def act(self, observation):
        return DRAWS[self.source](self)


@pytest.mark.parametrize(("agent", "settings"), [("random", {}), *((Dice, {"source": s}) for s in DRAWS)])
def test_noise_differs_between_episodes_and_repeats_between_runs(agent, settings, tmp_path):
    for name in ("first", "second"):
        assert not scored(agent, settings=settings, out=tmp_path / name)["adapts"]
    episodes = episodes_in(tmp_path / "first")
    assert len(set(episodes)) == len(episodes) > 1
    assert episodes == episodes_in(tmp_path / "second")


class LateProber:
    probes_wanted = 5000

    def fit(self, data, grounding, seed):
        self.grounding, self.row = grounding, int(data.rows[data.rewards.argmax()])

    def act(self, observation):
        self.grounding.probe(self.row - 1, self.row, 1)
        return 0


def test_a_probe_in_the_middle_of_an_episode_moves_nothing(tmp_path):
    result = scored(LateProber, out=tmp_path)
    with open_task(GRID) as task:
        assert result["return"] == task.test(lambda _: 0)["return"]
    assert (result["probes_used"], result["adapts"]) == (1201, False)


@pytest.mark.parametrize(("settings", "marked"), [({}, False), ({"correction": 0.5}, True)])
@pytest.mark.parametrize("name", slow_except(["bco", "lapo", "afscq"], "bco"))
def test_the_corrector_is_off_unless_asked_for_and_then_marked(name, settings, marked):
    quick = {"policy_steps": 5, "inverse_steps": 5} | ({} if name == "bco" else {"model_steps": 5})
    quick |= {"critic_steps": 5} if name == "afscq" else {}
    result = evaluate(name, "af/reacher/diverse-300steps-v0", seeds=[0], settings=quick | settings)
    assert result["adapts"] == marked


@pytest.mark.parametrize("name", slow_except(["afscq", "nn", "bc"], "afscq"))
def test_a_baseline_plays_as_one_object_would(name, tmp_path):
    """Its copies share its fitted state, which is right only while acting leaves that alone."""
    dataset = "af/grid-slip/diverse-1000steps-v0"
    evaluate(name, dataset, seeds=[0], out=tmp_path, pictures=False)
    with open_testbed(dataset) as testbed:
        agent = fitted(name, testbed)
        plain = [tuple(play(testbed, agent, evaluation_seed(0, n), set()).actions) for n in range(40)]
    assert episodes_in(tmp_path)[:40] == plain


class Vandal:
    def __init__(self, sizes):
        self.sizes = sizes

    def fit(self, data, grounding, seed):
        self.sizes.append(seed)
        self.saw = {"sizes": len(self.sizes), "actions": int(grounding.action_space.n)}
        self.saw |= {"sum": data.observations.sum(), "rewards": data.rewards.sum()}
        with warnings.catch_warnings(action="ignore"):
            for array in (data.observations, data.rewards, data.rows, grounding.labels.actions):
                torch.from_numpy(array).zero_()
        grounding.action_space.n += 1

    def act(self, observation):
        return 0

    def report(self):
        return self.saw


def test_seeds_share_no_data_and_no_settings(one_process):
    sizes = [64]
    result = evaluate(Vandal, GRID, seeds=[0, 1], settings={"sizes": sizes})
    first, second = result["seeds"]
    assert first["diagnostics"] == second["diagnostics"]
    assert (second["diagnostics"]["sum"] > 0, second["violation_proxy"]) == (True, 0)
    assert result["settings"] == {"sizes": [64]} == {"sizes": sizes}
