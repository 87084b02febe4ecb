"""What every built-in agent must do."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from threadpoolctl import threadpool_info, threadpool_limits

from af_agents import AgentError, agent_names, load_agent, make_agent
from af_agents.registry import SEE_ACTIONS
from af_bench.evaluation.testbed import open_testbed
from helpers import fitted, python, slow_except

QUICK = {
    "encoder_steps": 5,
    "model_steps": 8,
    "inverse_steps": 4,
    "critic_steps": 60,
    "policy_steps": 20,
    "ensemble": 2,
    "max_nodes": 300,
}
WORLDS = ("grid-slip", "point-maze", "grid-slip-pixels", "reacher")
# Those that are only other settings of one agent are run on one world each.
ALIKE = ("bc-best", "bco-best", "nocert", "nn")
CASES = [(name, world) for name in agent_names() if name not in ALIKE for world in WORLDS]
CASES += zip(ALIKE, WORLDS, strict=True)
# Every agent once, and each kind of agent with continuous actions and from frames.
QUICK_CASES = [
    case for case in CASES if case[1] == "grid-slip" or case[0] in (*ALIKE, "afscq", "bco", "scql")
]
QUICK_CASES += [("cql", "reacher"), ("lapo", "grid-slip-pixels")]

pytestmark = pytest.mark.filterwarnings(
    "ignore::af_agents.UnusedSettingWarning", "ignore::af_agents.NotIdentifiableWarning"
)


def quickly_fitted(name, testbed, seed=0):
    known = make_agent(name).settings.model_dump()
    return fitted(name, testbed, seed, **{key: value for key, value in QUICK.items() if key in known})


def behaviour(agent, testbed):
    return [agent.act(observation) for observation in testbed.data.observations[:60]]


@pytest.mark.parametrize(("name", "world"), slow_except(CASES, *QUICK_CASES))
def test_one_seed_gives_one_agent_and_a_checkpoint_gives_it_back(name, world, monkeypatch):
    testbed = open_testbed(f"af/{world}/diverse-2500steps-v0")
    agent = quickly_fitted(name, testbed)
    agent.save("agent.safetensors")
    actions = behaviour(agent, testbed)
    assert all(map(testbed.env.action_space.contains, actions))

    torch.manual_seed(123)
    assert np.array_equal(behaviour(quickly_fitted(name, testbed), testbed), actions)
    for reader in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, reader)
    loaded = load_agent("agent.safetensors")
    assert loaded.settings == agent.settings
    assert np.array_equal(behaviour(loaded, testbed), actions)


@pytest.mark.parametrize("name", ["bco", "afscq", "lapo"])
def test_the_number_of_cores_changes_nothing_that_is_learned(name):
    testbed = open_testbed("af/hopper/diverse-5000steps-v0")
    make_agent(name)  # a limit reaches only the libraries that are loaded
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            quickly_fitted(name, testbed).save(f"{threads}.safetensors")
            assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {
                threads
            }
    np.testing.assert_equal(load_file("1.safetensors"), load_file("2.safetensors"))


def test_another_seed_gives_another_agent():
    testbed = open_testbed("af/point-maze/diverse-1000steps-v0")
    assert not np.array_equal(
        *(behaviour(quickly_fitted("afscq", testbed, seed), testbed) for seed in (0, 1))
    )


def test_nocert_differs_from_afscq_in_the_certificate_alone():
    ours, theirs = (make_agent(name).settings.model_dump() for name in ("afscq", "nocert"))
    assert theirs == ours | {"certificate": "none"}


def test_agents_load_no_simulator():
    code = """
        import sys, af_agents
        af_agents.make_agent("afscq")
        print({"af_envs", "mujoco", "minari"} & set(sys.modules))
    """
    assert python(code).stdout == "set()\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"detla": 0.1}, "no setting 'detla'.*delta"), ({"delta": 2}, "delta=2.*less than 1")],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(AgentError, match=message):
        make_agent("afscq", **settings)


def test_acting_before_fitting_is_explained():
    with pytest.raises(AgentError, match="not been fitted"):
        make_agent("afscq").act(np.zeros(2))


def test_a_bad_checkpoint_is_refused():
    path = Path("agent.safetensors")
    fitted("afscq", open_testbed("af/grid-slip/diverse-1000steps-v0")).save(path)
    whole = path.read_bytes()
    with safe_open(path, "numpy") as file:
        save_file(load_file(path), "newer.safetensors", file.metadata() | {"format_version": "99"})
    with pytest.raises(AgentError, match="Upgrade af-envs"):
        load_agent("newer.safetensors")
    for content, message in [
        (whole[:-1] + bytes([whole[-1] ^ 1]), "damaged"),
        (whole[:100], "not a checkpoint"),
        (pickle.dumps({"weights": 1}), "not a checkpoint"),
    ]:
        path.write_bytes(content)
        with pytest.raises(AgentError, match=message):
            load_agent(path)


def test_the_verifier_knows_which_agents_see_actions():
    informed = {name for name in agent_names() if getattr(make_agent(name), "uses_actions", False)}
    assert informed == set(SEE_ACTIONS)
