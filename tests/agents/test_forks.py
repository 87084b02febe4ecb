"""A subclass or a copy of a baseline trains, saves and loads as itself."""

import inspect
import json
import shutil
import sys
from collections import Counter
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from af_agents import AgentError, load_agent, make_agent, storable
from af_agents.algorithms.bc import BC
from af_agents.algorithms.iql import IQL
from af_agents.common import checkpoint
from af_agents.common.checkpoint import Checkpoint, write_checkpoint
from af_bench import evaluate
from af_bench.evaluation.testbed import open_testbed
from forks import Halved, Pessimist, TorchBC, Wary
from helpers import REPOSITORY, fitted, python

MAZE, PATH = "af/point-maze/diverse-1000steps-v0", Path("agent.safetensors")
QUICK = {"critic_steps": 60, "policy_steps": 20}


def behaviour(agent):
    return np.array([agent.act(np.array([x, 1.0], dtype=np.float32)) for x in range(5)])


def saved(name, **chosen):
    agent = fitted(name, open_testbed(MAZE), **chosen)
    agent.save(PATH)
    return agent


@pytest.mark.parametrize(
    ("fork", "chosen"), [(Halved, QUICK), (Pessimist, QUICK | {"pessimism": 3.0}), (TorchBC, {})]
)
def test_a_fork_loads_as_itself_and_as_nothing_else(fork, chosen):
    agent = saved(f"forks:{fork.__name__}", **chosen)
    loaded = load_agent(PATH, fork)
    assert (type(loaded), loaded.settings) == (fork, agent.settings)
    assert np.array_equal(behaviour(loaded), behaviour(agent))
    with pytest.raises(AgentError, match=rf"forks:{fork.__name__}.*load_agent\(path, YourClass\)"):
        load_agent(PATH)
    for other in {IQL, BC, Halved, Pessimist, TorchBC} - {fork}:
        with pytest.raises(AgentError, match="Pass that class"):
            load_agent(PATH, other)


def test_a_forks_loss_is_the_one_that_is_trained():
    plain = behaviour(saved("iql", **QUICK))
    assert np.array_equal(behaviour(saved("forks:Pessimist", pessimism=0, **QUICK)), plain)
    assert not np.array_equal(behaviour(saved("forks:Pessimist", pessimism=3, **QUICK)), plain)
    assert evaluate(Pessimist, MAZE, seeds=[0], settings=QUICK)["settings"]["pessimism"] == 1


def test_a_fork_of_a_planner_plans_with_its_own_stage():
    plain, wary = (saved(name).fitted.plan.graph.certificate for name in ("afscq", "forks:Wary"))
    assert wary.threshold == plain.threshold / 2
    assert load_agent(PATH, Wary).fitted.plan.graph.certificate.threshold == wary.threshold


def test_a_built_in_loads_with_its_own_class_only():
    saved("iql", **QUICK)
    assert type(load_agent(PATH, IQL)) is IQL
    for wrong, message in [(BC, "holds 'iql'"), (Pessimist, "holds 'iql'"), (IQL(), "takes the class")]:
        with pytest.raises(AgentError, match=message):
            load_agent(PATH, wrong)


@pytest.mark.parametrize("fork", [Halved, Pessimist])
def test_a_fork_that_was_saved_under_its_name_alone_loads(fork):
    agent = saved(f"forks:{fork.__name__}", **QUICK)
    write_checkpoint(PATH, fork.name, agent.settings.model_dump(), agent.state)
    assert np.array_equal(behaviour(load_agent(PATH, fork)), behaviour(agent))


def test_a_copy_of_a_baselines_file_is_a_fork(monkeypatch):
    for copy in ("my_iql.py", "other_iql.py"):
        shutil.copy(inspect.getfile(IQL), copy)
    monkeypatch.syspath_prepend(Path.cwd())
    agent = saved("my_iql:IQL", **QUICK)
    assert np.array_equal(behaviour(load_agent(PATH, type(agent))), behaviour(agent))
    with pytest.raises(AgentError, match="holds 'my_iql:IQL', and not 'iql'"):
        load_agent(PATH, IQL)
    with pytest.raises(AgentError, match="holds 'my_iql:IQL', and not 'other_iql:IQL'"):
        load_agent(PATH, type(make_agent("other_iql:IQL")))


def test_a_fork_that_a_script_saved_loads_from_its_module():
    code = f"""
        from af_bench.evaluation.testbed import open_testbed
        from helpers import fitted
        agent = fitted("__main__:TorchBC", open_testbed({MAZE!r}))
        agent.save({str(PATH)!r})
        print(agent.act([0.0, 1.0]).tolist())
    """
    tests = REPOSITORY / "tests"
    printed = python((tests / "forks.py").read_text(), code, PYTHONPATH=str(tests)).stdout
    assert Checkpoint(PATH).agent == "__main__:TorchBC"
    assert load_agent(PATH, TorchBC).act([0.0, 1.0]) == pytest.approx(json.loads(printed))


def test_loading_imports_nothing_that_the_file_names(monkeypatch):
    Path("named_by_file.py").write_text("class Fork: ...")
    monkeypatch.syspath_prepend(Path.cwd())

    @dataclass
    class Fork: ...

    monkeypatch.setitem(checkpoint._NAMES, Fork, "named_by_file:Fork")
    for agent, message in [("named_by_file:Fork", "unknown agent"), ("iql", "Import the module")]:
        write_checkpoint(PATH, agent, {}, Fork())
        with pytest.raises(AgentError, match=message):
            load_agent(PATH)
    assert "named_by_file" not in sys.modules


def test_a_users_class_never_replaces_one_of_ours():
    own = storable(make_dataclass("MLP", ["width"]))
    agent = saved("iql", **QUICK)
    assert np.array_equal(behaviour(load_agent(PATH)), behaviour(agent))
    write_checkpoint(PATH, "", {}, own(3))
    assert Checkpoint(PATH).state() == own(3)


ARRAYS = arrays.arrays(
    st.sampled_from([bool, np.uint8, np.int64, np.float16, np.float32, np.float64]),
    arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3),
)
TENSORS = ARRAYS.map(torch.tensor)
KEYS = st.sampled_from(["array", "class", "dict", "tensor", "tuple", 7, (1, "a")])
STATES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | ARRAYS | TENSORS,
    lambda parts: st.lists(parts) | st.lists(parts).map(tuple) | st.dictionaries(KEYS, parts),
    max_leaves=8,
)


def spelled(value):
    if isinstance(value, np.ndarray | torch.Tensor):
        return type(value), value.dtype, value.shape, repr(value.tolist())
    if isinstance(value, list | tuple | dict):
        return type(value), [spelled(item) for item in (value.items() if isinstance(value, dict) else value)]
    return repr(value)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(state=STATES | TENSORS.map(torch.Tensor.bfloat16))
def test_a_state_comes_back_as_it_was(state):
    write_checkpoint(PATH, "", {}, state)
    assert spelled(Checkpoint(PATH).state()) == spelled(state)


def test_a_class_that_could_not_be_loaded_cannot_be_marked():
    with pytest.raises(AgentError, match="no dataclass"):
        storable(Counter)
    with pytest.raises(AgentError, match="init=False"):
        storable(make_dataclass("Late", [("net", object, field(init=False))]))


@dataclass
class Unmarked: ...


@pytest.mark.parametrize("state", [torch.nn.Linear(1, 1), Unmarked(), len, Counter(), np.array(["text"])])
def test_what_could_not_be_loaded_is_refused_on_saving(state):
    PATH.write_text("an earlier checkpoint")
    with pytest.raises(AgentError, match=f"cannot hold this {type(state).__name__}.*state_dict"):
        write_checkpoint(PATH, "", {}, [state])
    assert PATH.read_text() == "an earlier checkpoint"
