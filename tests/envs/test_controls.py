"""That each control breaks its one assumption, on the exact distributions."""

import gymnasium as gym
import numpy as np
import pytest

from af_agents import sufficiently_scattered
from af_datasets import load_arrays
from af_datasets.tasks.lookup import find_task


def world(name):
    return gym.make(f"af_envs:AF/{name}-v0").unwrapped


def logged_distributions(name, mix):
    """All that decides an action-free log: starts, lengths, next states, observations, rewards and ends."""
    task = find_task(f"af/{name}/{mix}-v0")
    env = task.make_collection_env().unwrapped
    demonstrators = [env.demonstrators()[who] for who in task.demonstrators]
    parts = [
        (who.start, who.max_steps, np.einsum("sa,sat->st", who.policy, env.mdp.kernel))
        for who in demonstrators
    ]
    shared = (env.mdp.positions, env.mdp.rewards, env.mdp.terminal)
    return np.concatenate([np.ravel(part) for group in (*parts, shared) for part in group])


@pytest.mark.parametrize(
    "twins", [("theorem-choice", "theorem-chance"), ("fork-choice", "fork-chance"), ("remote-tv", "noisy-tv")]
)
def test_one_demonstrator_hides_the_difference_and_several_show_it(twins):
    assert logged_distributions(twins[0], "single") == pytest.approx(
        logged_distributions(twins[1], "single"), abs=1e-12
    )
    assert (
        np.abs(logged_distributions(twins[0], "diverse") - logged_distributions(twins[1], "diverse")).max()
        >= 0.5
    )


@pytest.mark.parametrize(
    ("name", "optimum"),
    [
        ("TheoremChoice", 1),
        ("TheoremChance", 0.5),
        ("ForkChoice", 1),
        ("ForkChance", 0.75),
        ("RemoteTV", 1),
        ("NoisyTV", 0.75),
        ("SharedLeap", 1),
        ("PrivilegedLeap", 0.75),
    ],
)
def test_optimal_returns(name, optimum):
    assert world(name).mdp.optimal_return(30) == pytest.approx(optimum)


def test_the_theorems_pair_is_as_printed():
    choice, chance = world("TheoremChoice").mdp, world("TheoremChance").mdp
    assert choice.kernel[1].tolist() == [[0, 0, 1], [1, 0, 0]]
    assert chance.kernel[1].tolist() == [[0.5, 0, 0.5]]
    assert choice.rewards.tolist() == chance.rewards.tolist() == [[0, 0, 0], [0, 0, 1], [0, 0, 0]]


def test_aliased_actions_lower_the_rank():
    ranks = [
        np.linalg.matrix_rank(world(name).mdp.kernel[4]) for name in ("DistinctActions", "AliasedActions")
    ]
    assert ranks == [3, 2]


def test_the_hidden_actuators_actions_look_alike_now_and_differ_later():
    def walk(env, forward):
        env.reset(seed=0)
        steps = [env.step(forward) for _ in range(4)]
        return [step[0].tolist() for step in steps], steps[-1][1]

    (seen, paid), (seen_too, paid_too) = walk(world("HiddenActuator"), 1), walk(world("HiddenActuator"), 2)
    assert (seen, paid, paid_too) == (seen_too, 0, 1)
    assert walk(world("VisibleActuator"), 1)[0] != walk(world("VisibleActuator"), 2)[0]


def test_a_privileged_demonstrator_leaves_the_same_logs():
    shared, privileged = (
        load_arrays(f"af/{name}-leap/diverse-v0", steps=500) for name in ("shared", "privileged")
    )
    assert np.array_equal(shared.observations, privileged.observations)
    assert (privileged.rewards == 1).any()
    assert world("PrivilegedLeap").mdp.kernel[:-1, :, -1].max() == 0


@pytest.mark.parametrize("name", ["grid-slip", "fork-choice", "remote-tv", "distinct-actions", "shared-leap"])
def test_diverse_demonstrators_are_sufficiently_scattered_in_every_state(name):
    task = find_task(f"af/{name}/diverse-v0")
    demonstrators = task.make_env().unwrapped.demonstrators()
    policies = np.stack([demonstrators[who].policy for who in task.demonstrators], axis=-1)
    assert all(sufficiently_scattered(state) for state in policies)


def test_swirls_stated_distributions_are_the_ones_it_plays():
    env, start = world("Swirl"), np.array([7.0, 5.0])
    env.reset(seed=0)
    landings = []
    for _ in range(4000):
        env.set_state(start)
        landings.append(env.step(1)[0])
    landings = np.array(landings)
    frequencies = np.bincount(env.outcomes(np.tile(start, (4000, 1)), landings), minlength=12) / 4000
    assert frequencies == pytest.approx(env.outcome_distribution()[env.cells(start[None])[0], 1], abs=0.025)
    centre = landings.mean(axis=0)
    hits = np.linalg.norm(landings - centre, axis=1) <= 0.25
    assert env.reach_probability(start, centre, 0.25) == pytest.approx(hits.mean(), abs=0.025)


def test_no_logged_step_joins_the_islands():
    data = load_arrays("af/swirl-islands/diverse-v0", steps=3000)
    west = data.observations[:, 0] < 6
    assert 0.3 < west.mean() < 0.7
    assert np.array_equal(west[data.rows], west[data.rows + 1])
