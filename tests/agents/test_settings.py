"""That an agent does what its name and its settings say, or warns."""

import sys
import warnings
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from af_agents import NotIdentifiableWarning, UnusedSettingWarning, make_agent
from af_agents.planning.choice import choose
from af_agents.training.context import TrainingOptions
from af_bench.evaluation.testbed import open_testbed
from af_bench.running.grounding import grounding_for
from af_datasets import Grounding, Labels, load_arrays
from helpers import data_of, fitted, python, shuffled

MAZE, ROBOT = "af/point-maze/diverse-1000steps-v0", "af/reacher/diverse-2500steps-v0"
GRID, CLIPS = "af/grid-slip/diverse-2500steps-v0", "af/momentum-maze-pixels/diverse-1500steps-v0"
NETWORKS = {"inverse_steps": 4, "model_steps": 4, "critic_steps": 4, "policy_steps": 4}


@pytest.mark.parametrize(
    ("dataset", "networks"),
    [
        (MAZE, False),
        (GRID, False),
        ("af/point-maze-pixels/distracted-300steps-v0", False),
        ("af/momentum-maze/diverse-1500steps-v0", True),
        (ROBOT, True),
        (CLIPS, True),
    ],
)
def test_the_data_choose_one_planner_for_all(dataset, networks):
    data = load_arrays(dataset)
    for name in ("afscq", "nocert", "scql", "afscq-diverse"):
        assert choose(data, make_agent(name).settings).networks == networks


@pytest.mark.parametrize("env_id", ["CartPole-v1", "MountainCar-v0", "Pendulum-v1"])
def test_momentum_is_noticed_even_where_nodes_would_cover_the_data(env_id):
    env, episodes = gym.make(env_id), []
    env.action_space.seed(0)
    for seed in range(100):
        episodes.append(
            [env.reset(seed=seed)[0], *(env.step(env.action_space.sample())[0] for _ in range(7))]
        )
    assert choose(data_of(list(np.array(episodes))), make_agent("afscq").settings).networks


@pytest.mark.parametrize("name", ["afscq", "nocert"])
def test_no_seed_or_encoder_changes_the_planner_and_the_report_names_it(name):
    testbed = open_testbed("af/point-maze-pixels/distracted-300steps-v0")
    agents = [fitted(name, testbed, seed, encoder_steps=2, max_nodes=20) for seed in range(2)]
    assert [agent.report()["network_planner"] for agent in agents] == [False, False]
    assert fitted(name, open_testbed(ROBOT), certificate="cycle", **NETWORKS).report()["network_planner"]


@pytest.mark.parametrize(
    ("name", "dataset", "setting", "others"),
    [
        ("afscq", ROBOT, {"value": "neural"}, NETWORKS),
        ("afscq", ROBOT, {"k": 5}, NETWORKS),
        ("afscq", MAZE, {"ensemble": 2}, {}),
        ("afscq", MAZE, {"policy_steps": 5}, {}),
        ("afscq", MAZE, {"delta": 0.2}, {"threshold": 0.5}),
        ("nocert", MAZE, {"threshold": 0.5}, {}),
        ("bc", MAZE, {"keypoints": 3}, {"policy_steps": 4}),
        ("iql", GRID, {"temperature": 3.0}, {"policy_steps": 4, "critic_steps": 4}),
    ],
)
def test_a_setting_that_does_not_apply_warns_and_no_other_does(name, dataset, setting, others):
    with pytest.warns(UnusedSettingWarning) as caught:
        fitted(name, open_testbed(dataset), **setting, **others)
    unused = [
        str(found.message).partition("=")[0] for found in caught if found.category is UnusedSettingWarning
    ]
    assert unused == list(setting)


@pytest.mark.filterwarnings("error::af_agents.UnusedSettingWarning")
def test_settings_count_as_used_by_a_cached_encoder_and_a_finished_stage(tmp_path):
    testbed = open_testbed("af/grid-stitch-pixels/diverse-600steps-v0")
    settings = {"encoder_steps": 2, "keypoints": 3, "expectile": 0.8, "critic_steps": 4, "policy_steps": 4}
    policies = []
    for _ in range(2):
        with (options := TrainingOptions(snapshots=tmp_path, encoders=tmp_path)).applied():
            policies.append(fitted("iql", testbed, **settings).fitted.learned.policy.network.biases[0])
    assert options.seconds_saved
    assert np.array_equal(*policies)


def test_the_cycle_certificate_takes_its_threshold_and_its_ensemble():
    agent = fitted("afscq", open_testbed(ROBOT), threshold=0.07, ensemble=2, **NETWORKS)
    certificate = agent.fitted.plan.graph.certificate
    assert (certificate.threshold, len(certificate.score.forwards)) == (0.07, 2)


@pytest.mark.parametrize(("given", "taken"), [(None, 1000 + 20 * 1000 // 256), (1200, 1200)])
def test_steps_that_are_asked_for_are_never_capped(given, taken):
    steps = []
    with TrainingOptions(record=lambda stage, step, loss: steps.append(step)).applied():
        fitted("bc", open_testbed(MAZE), policy_steps=given, width=4)
    assert steps[-1] == taken


@pytest.mark.parametrize(
    ("name", "brief"),
    [
        ("bc-best", {}),
        ("iql", {"critic_steps": 4}),
        ("cql", {"critic_steps": 4}),
        ("lapo", {"model_steps": 4, "inverse_steps": 4}),
        ("afscq", {"planner": "network", "critic_steps": 4, "inverse_steps": 4}),
        ("scql", {"planner": "network", "critic_steps": 4, "inverse_steps": 4, "model_steps": 4}),
    ],
)
def test_the_visit_counter_leaves_an_action_that_leads_nowhere(name, brief):
    testbed = open_testbed(GRID)
    for counts in (False, True):
        agent = fitted(name, testbed, policy_steps=4, visit_counter=counts, **brief)
        states = np.unique(testbed.data.observations, axis=0)
        assert any(len({agent.act(state) for _ in range(30)}) > 1 for state in states) == counts


@pytest.mark.parametrize("name", ["iql", "cql"])
def test_either_critic_takes_fourier_features(name):
    testbed = open_testbed(MAZE)
    plain, again, wavy = (
        fitted(name, testbed, critic_steps=8, fourier_features=count).act(testbed.data.observations[0])
        for count in (0, 0, 32)
    )
    assert np.array_equal(plain, again)
    assert not np.array_equal(plain, wavy)


@pytest.mark.parametrize(("dataset", "settings"), [(ROBOT, {}), (CLIPS, {"encoder_steps": 3})])
def test_bc_labels_reads_no_other_observation(dataset, settings):
    testbed = open_testbed(dataset)
    data, labels = testbed.data, grounding_for(testbed, 20, 0, 0).labels
    read = set()

    class Watched:
        def __len__(self):
            return len(data.observations)

        def __getitem__(self, rows):
            read.update(np.arange(len(self))[rows].tolist())
            return data.observations[rows]

    watched = replace(data, observations=Watched())
    agent = make_agent("bc-labels", policy_steps=4, **settings)
    agent.fit(
        watched, Grounding(testbed.env.action_space, Labels(watched, labels.transitions, labels.actions)), 0
    )
    assert read == {*data.rows[labels.transitions], *data.rows[labels.transitions] + 1}
    real = fitted("bc-labels", testbed, policy_steps=4, **settings)
    assert testbed.env.action_space.contains(real.act(data.observations[0]))


@pytest.mark.parametrize("dataset", [GRID, MAZE])
def test_afscq_diverse_says_when_the_ids_carry_no_signal(dataset):
    testbed = open_testbed(dataset)
    grounding = grounding_for(testbed, None, 0, 0)
    with warnings.catch_warnings(action="error", category=NotIdentifiableWarning):
        make_agent("afscq-diverse").fit(testbed.data, grounding, 0)
    with pytest.warns(NotIdentifiableWarning, match="ids carry no signal"):
        make_agent("afscq-diverse").fit(shuffled(testbed.data), grounding, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_planners_load_one_openmp_runtime():
    code = r"""
        import re, af_agents
        from pathlib import Path
        for name in af_agents.agent_names():
            af_agents.make_agent(name)
        print(len(set(re.findall(r"\S*/lib[gi]?omp\S*", Path("/proc/self/maps").read_text()))))
    """
    assert int(python(code).stdout) <= 1
